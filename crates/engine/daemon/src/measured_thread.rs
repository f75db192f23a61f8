//! The endpoints and the path element that live on the measured thread.

use std::collections::HashMap;
use std::sync::Arc;

use triptime_control::{Block, EndReport};
use triptime_measure::{
    Clock, Costs, EmulatingClock, Nanos, Outages, Route, ThreadAccount, time_fixed_work,
};
use triptime_plugin::keys::{DEADLINE, PATTERN, Pattern, SUBSCRIBERS, TRANSPORT, WAIT};
use triptime_plugin::{
    ElementReport, ElementSetup, Endpoint, Evidence, Forwarder, JobNetwork, Publisher, Reach,
    Registry, Renewal, Role, Secrets, Setup, Site,
};
use triptime_sys::account::KernelAccount;
use triptime_sys::clock::{Meter, SystemClock};

use crate::driver::{self, CellTerms, Driver, Start};
use crate::ring::Writer;
use crate::{Error, Result};

pub(crate) struct MeasuredThread {
    registry: Registry,
    site: Site,
    clock: EmulatingClock<SystemClock>,
    /// By stream, for the cells whose processor is emulated.
    costs: HashMap<u16, Costs>,
    /// `None` on a kernel that cannot show stalls.
    account: Option<KernelAccount>,
    /// Leaves out the bookkeeping.
    meter: Meter,
    ring: Writer,
    shares_core: bool,
    publishers: HashMap<u16, (Box<dyn Publisher>, CellTerms)>,
    subscribers: HashMap<u16, (Box<dyn Endpoint>, CellTerms)>,
    forwarder: Option<Box<dyn Forwarder>>,
}

impl MeasuredThread {
    /// Must be called on the measured thread.
    pub(crate) fn new(
        registry: Registry,
        site: Site,
        clock: SystemClock,
        meter: Meter,
        ring: Writer,
        shares_core: bool,
    ) -> Self {
        let (publishers, subscribers) = Default::default();
        Self {
            registry,
            site,
            clock: EmulatingClock::new(clock),
            costs: HashMap::new(),
            account: KernelAccount::of_this_thread(),
            meter,
            ring,
            shares_core,
            publishers,
            subscribers,
            forwarder: None,
        }
    }

    pub(crate) fn open(
        &mut self,
        role: Role,
        setup: &Setup,
    ) -> Result<(CellTerms, Option<Arc<dyn Renewal>>)> {
        let params = &setup.params;
        let transport = self.registry.transport(params.get(&TRANSPORT)?)?;

        let one_way = transport.has_subscriber()
            && matches!(params.get(&PATTERN)?, Pattern::OneWay | Pattern::Throughput);
        let route = match (one_way, transport.has_subscriber()) {
            (true, _) => Route::OneWay,
            (_, true) => Route::Back,
            _ => Route::Alone,
        };
        let terms = CellTerms {
            wait: params.get(&WAIT)?,
            shares_core: self.shares_core,
            route,
            answers: if one_way { 0 } else { params.find(&SUBSCRIBERS).unwrap_or(1) },
            deadline: params.get(&DEADLINE)?,
        };
        // A transport without a handshake of its own shows by a round trip that the path is up.
        let (is_handshake, mut setup) =
            (params.get::<Pattern>(&PATTERN)? == Pattern::Handshake, setup.clone());
        if is_handshake && !transport.planning.describe().patterns.contains(&Pattern::Handshake) {
            setup.params.set(&PATTERN, "round-trip");
        }
        let renewal;
        match role {
            Role::Publisher => {
                let mut publisher = transport.ends.publisher(&setup, &mut self.site)?;
                renewal = publisher.renewal();
                for element in self.registry.elements.iter().filter(|_| is_handshake) {
                    publisher = element.before_each(params, publisher)?;
                }
                self.publishers.insert(setup.stream, (publisher, terms));
            }
            Role::Subscriber => {
                let subscriber = transport.ends.subscriber(&setup, &mut self.site)?;
                renewal = subscriber.renewal();
                self.subscribers.insert(setup.stream, (subscriber, terms));
            }
        }
        Ok((terms, renewal))
    }

    pub(crate) fn open_element(
        &mut self,
        name: &str,
        element_setup: &ElementSetup,
    ) -> Result<Option<JobNetwork>> {
        let element = self
            .registry
            .element(name)
            .ok_or_else(|| Error::BadRequest(format!("no path element {name}")))?;
        let fits = element_setup.beside_end.is_none()
            || element.resolve(&mut element_setup.params.clone(), &Secrets::new())?.reach
                == Reach::BesideEnds;
        if !fits {
            return Err(Error::Forbidden(format!("a {name} like this needs a host of its own")));
        }
        Ok(self.forwarder.insert(element.open(element_setup, &mut self.site)?).inside())
    }

    /// Opens a key server or a member, which then runs like a path element.
    pub(crate) fn open_key_job(
        &mut self,
        open: impl FnOnce(&mut Site) -> triptime_plugin::Result<Box<dyn Forwarder>>,
    ) -> Result<()> {
        self.forwarder = Some(open(&mut self.site)?);
        Ok(())
    }

    /// From now on, a frame under an unknown key wakes the member that waits on this clock.
    pub(crate) fn ask_for_keys_at(&mut self, member: SystemClock) {
        self.ring.member = Some(member);
    }

    pub(crate) fn emulate(&mut self, stream: u16, costs: Costs) {
        self.costs.insert(stream, costs);
    }

    fn take_up_costs(&mut self, stream: u16) {
        self.clock.emulate(self.costs.get(&stream).cloned().unwrap_or_default());
    }

    pub(crate) fn close(&mut self) {
        self.costs.clear();
        (self.publishers, self.subscribers, self.forwarder) = Default::default();
        self.site = JobNetwork::default().into();
    }

    pub(crate) fn publish(&mut self, block: &Block, start: Start) -> Result<EndReport> {
        self.take_up_costs(block.stream);
        let (publisher, terms) = self
            .publishers
            .get_mut(&block.stream)
            .ok_or_else(|| Error::BadRequest("no such variant".into()))?;
        if block.challenge.is_some() {
            publisher.expect_challenge();
        }
        publisher.resume(block.afresh)?;
        let driver = Driver::new(&self.clock, as_dyn(&self.account), &mut self.ring, *terms);
        let (load, times) = self.meter.time(|| driver.publish(publisher.as_mut(), block, start))?;
        let report = load.map(|load| EndReport { load, ..EndReport::default() });
        let report = park(publisher.as_mut(), report, times)?;
        Ok(self.with_host(report))
    }

    /// Calls `listening` once nothing that arrives can be missed.
    pub(crate) fn listen(
        &mut self,
        stream: u16,
        afresh: bool,
        outages: Outages,
        listening: impl FnOnce(),
    ) -> Result<EndReport> {
        self.take_up_costs(stream);
        let (subscriber, terms) = self
            .subscribers
            .get_mut(&stream)
            .ok_or_else(|| Error::BadRequest("no such variant".into()))?;
        subscriber.resume(afresh)?;
        let driver = Driver::new(&self.clock, as_dyn(&self.account), &mut self.ring, *terms);
        listening();
        let (report, times) = self.meter.time(|| driver.listen(subscriber.as_mut(), outages))?;
        let report = park(subscriber.as_mut(), report, times)?;
        Ok(self.with_host(report))
    }

    /// Adds what the host is like. The core is still as warm as it was for the messages.
    fn with_host(&self, report: EndReport) -> EndReport {
        let fixed_work = time_fixed_work(&self.clock);
        EndReport {
            shows_stalls: self.account.is_some(),
            fixed_work,
            too_fast: self.clock.take_too_fast(),
            ..report
        }
    }

    pub(crate) fn tell_element<T>(
        &mut self,
        tell: impl FnOnce(&mut dyn Forwarder, &dyn Clock) -> triptime_plugin::Result<T>,
    ) -> Result<T> {
        let no_element = || Error::BadRequest("no path element is open".into());
        Ok(tell(self.forwarder.as_deref_mut().ok_or_else(no_element)?, &self.clock)?)
    }

    /// Adds to a path element's report whether its processor could be emulated.
    pub(crate) fn with_emulation(&self, report: ElementReport) -> ElementReport {
        ElementReport { too_fast: self.clock.take_too_fast(), ..report }
    }

    pub(crate) fn forward(&mut self) -> Result<EndReport> {
        self.take_up_costs(0);
        let forwarder = self
            .forwarder
            .as_deref_mut()
            .ok_or_else(|| Error::BadRequest("no path element is open".into()))?;
        driver::forward(&self.clock, as_dyn(&self.account), &mut self.ring, forwarder)?;
        Ok(EndReport::default())
    }

    pub(crate) fn session_keys(&self, stream: u16) -> Result<Secrets> {
        Ok(self
            .publishers
            .get(&stream)
            .ok_or_else(|| Error::BadRequest("no such variant".into()))?
            .0
            .session_keys())
    }

    pub(crate) fn evidence(&self, stream: u16) -> Result<Evidence> {
        (self.publishers.get(&stream).map(|(publisher, _)| publisher.evidence()))
            .or_else(|| Some(self.subscribers.get(&stream)?.0.evidence()))
            .ok_or_else(|| Error::BadRequest("no such variant".into()))
    }
}

fn as_dyn(account: &Option<KernelAccount>) -> Option<&dyn ThreadAccount> {
    account.as_ref().map(|account| account as _)
}

/// After a failure too, since an end may have something of a device's to put back.
fn park(
    endpoint: &mut dyn Endpoint,
    report: Result<EndReport>,
    times: [Nanos; 2],
) -> Result<EndReport> {
    let (socket_drops, mut report) = (endpoint.park()?, report?);
    report.load.set_processor_time(times);
    report.socket_drops += socket_drops;
    Ok(EndReport { discarded: endpoint.discarded(), ..report })
}
