//! A cell's subscribers, and what lies on the way to each.

use std::path::Path;

use triptime_measure::Nanos;
use triptime_plugin::keys::{
    MAX_SUBSCRIBERS, PATTERN, Pattern, SUBSCRIBER, SUBSCRIBER_HOST, SUBSCRIBERS, TTL,
};
use triptime_plugin::{
    Arrangement, Delivery, ElementPlan, HostRole, Key, Layer, Objection, Packet, Params, Reach,
    Registry, TransportPlan, Value,
};

use crate::document::Table;
use crate::source::{Fault, Span};
use crate::{Cell, Hop, Host, Subscriber, Way, files, hosts};

/// The most hosts in the labs of one test, which all stay up for its rounds.
const MAX_HOSTS: usize = 100;

/// What a `[[test.subscriber]]` row may set.
pub(crate) fn row_keys(registry: Registry) -> Vec<Key> {
    let of_elements = registry.elements.iter().flat_map(|element| element.keys());
    of_elements.filter(|key| !key.protects && !key.qualifies).chain([SUBSCRIBER_HOST]).collect()
}

/// What each row sets.
pub(crate) fn read_rows(rows: Vec<Table<'_>>, registry: Registry) -> Result<Vec<Params>, Fault> {
    if let Some(extra) = rows.get(MAX_SUBSCRIBERS) {
        let problem = format!("a test has at most {MAX_SUBSCRIBERS} subscribers");
        return Err(Fault::new(&extra.at, problem, "split the test"));
    }
    let keys = row_keys(registry);
    let read = |mut row: Table<'_>| {
        row.allow_only(&keys.iter().map(|key| key.name).collect::<Vec<_>>())?;
        let mut own = Params::default();
        for (key, entry) in keys.iter().filter_map(|key| Some((key, row.take(key.name)?))) {
            own.set(
                key,
                key.check(&entry.single()?)
                    .map_err(|why| Fault::from_objection(&entry.at(), why))?,
            );
        }
        Ok(own)
    };
    rows.into_iter().map(read).collect()
}

/// What the path elements make of a networked cell's keys.
#[derive(Default)]
pub(crate) struct Shape {
    /// Their keys, and the number of subscribers.
    pub(crate) params: Params,
    pub(crate) subscribers: Vec<Subscriber>,
    pub(crate) unsupported: Option<String>,
}

impl Shape {
    /// For a transport without a network.
    pub(crate) fn alone() -> Self {
        Self { subscribers: vec![Subscriber::default()], ..Self::default() }
    }

    pub(crate) fn resolve(
        given: &Params,
        rows: &[Params],
        registry: Registry,
        hosts: &[Host],
        folder: &Path,
    ) -> Result<Self, Objection> {
        let count = given.find(&SUBSCRIBERS).unwrap_or(rows.len().max(1));
        if !rows.is_empty() && count != rows.len() {
            let problem = format!(
                "`subscribers` is {count}, and {} have a [[test.subscriber]] row",
                rows.len()
            );
            return Err(SUBSCRIBERS.invalid(problem, "leave `subscribers` out"));
        }
        let mut shape = Self::default();
        shape.params =
            shape.path(given, registry, folder)?.0.overlaid(&given.only(&[SUBSCRIBER_HOST]));
        let shared = hosts::resolve(&mut shape.params, &SUBSCRIBER_HOST, hosts)?;
        // An axis that every row overrides collapses.
        shape
            .params
            .0
            .retain(|name, _| rows.is_empty() || rows.iter().any(|row| !row.0.contains_key(name)));
        shape.params.set(&SUBSCRIBERS, Value::Integer(count as i64));
        for index in 0..count {
            let mut own = rows.get(index).cloned().unwrap_or_default();
            let path = shape.path(&given.overlaid(&own), registry, folder)?.1;
            let host = hosts::resolve(&mut own, &SUBSCRIBER_HOST, hosts)?.or(shared.clone());
            if count > 1 {
                own.set(&SUBSCRIBER, Value::Integer(index as i64 + 1));
            }
            shape.subscribers.push(Subscriber { own, host, path, ..Subscriber::default() });
        }
        Ok(shape)
    }

    /// Whether it lies between named hosts, where only a tunnel can be put on the way.
    pub(crate) fn is_on_hosts(&mut self, publisher: Option<&Host>) -> Result<bool, Objection> {
        hosts::check_ends(
            publisher,
            &Vec::from_iter(self.subscribers.iter().map(|subscriber| subscriber.host.as_ref())),
        )?;
        let fits = |element: &ElementPlan| element.reach == Reach::BesideEnds;
        let why = if publisher.is_none() || self.element_plans().next().is_none() {
            None
        } else if !self.element_plans().all(fits) {
            Some("between hosts the network is real: only a `builtin` tunnel can be added to it")
        } else {
            (self.subscribers.len() > 1).then_some("a tunnel between hosts has one subscriber")
        };
        self.unsupported = self.unsupported.take().or(why.map(Into::into));
        Ok(publisher.is_some())
    }

    pub(crate) fn element_plans(&self) -> impl Iterator<Item = &ElementPlan> {
        self.subscribers.iter().flat_map(|subscriber| &subscriber.path).map(|hop| &hop.plan)
    }

    /// Gives a TTL its default, and says why the cell's messages cannot reach every subscriber, if so.
    pub(crate) fn obstacle(
        &self,
        params: &mut Params,
        has_ttl: bool,
        transport: &TransportPlan,
        registry: Registry,
    ) -> Option<String> {
        let routers = |subscriber: &Subscriber| {
            subscriber.path.iter().filter(|hop| hop.host_role() != HostRole::Relay).count()
        };
        let routers = self.subscribers.iter().map(routers).max().unwrap_or(0);
        if has_ttl {
            params.default_to(
                &TTL,
                Value::Integer(if transport.delivery == Delivery::Multicast {
                    routers as i64 + 1
                } else {
                    64
                }),
            );
        }
        let mut hops = self.subscribers.iter().flat_map(|subscriber| &subscriber.path);
        if routers > 0 && transport.layer == Layer::Ethernet {
            Some("its frames are not IP, and so cross no router or gateway".into())
        } else if let Some(why) =
            hops.find_map(|hop| registry.element(hop.element)?.obstacle(transport))
        {
            Some(why)
        } else if let Some(ttl) = params.find::<usize>(&TTL).filter(|&ttl| ttl <= routers) {
            Some(format!("a TTL of {ttl} runs out on the way; it takes {}", routers + 1))
        } else if self.subscribers.len() > 1
            && (transport.has_connection() || params.find(&PATTERN) == Some(Pattern::Handshake))
        {
            Some("a connection has one subscriber".into())
        } else {
            self.outgrown_frame(transport).or_else(|| self.outlived_key(params, transport))
        }
    }

    /// Says so if a frame no longer fits Ethernet once an element has added to it. IP is cut into
    /// fragments instead.
    fn outgrown_frame(&self, transport: &TransportPlan) -> Option<String> {
        let encapsulation = self.element_plans().find_map(|plan| plan.encapsulation)?;
        let Packet::Frame { payload, .. } = transport.message().next()? else {
            return None;
        };
        let (carried, mtu) = (encapsulation.around(payload), encapsulation.mtu);
        (carried > mtu).then(|| {
            format!(
                "once secured, the frame would carry {carried} octets, and Ethernet takes {mtu}"
            )
        })
    }

    /// Says so if a frame can be on its way for so long that its key is retired when it arrives.
    fn outlived_key(&self, params: &Params, transport: &TransportPlan) -> Option<String> {
        let overlap = transport.key_overlap?;
        let ways =
            self.subscribers.iter().map(|subscriber| Way::new(params, transport, subscriber));
        let transit = ways.map(|way| way.longest_delay() + way.line_time()).max()?;
        (transit >= overlap && transit > Nanos(0)).then(|| {
            format!("a frame is on its way for up to {transit}, and `key_overlap` is only {overlap}, so its key would be retired")
        })
    }

    /// The elements' resolved keys, and their hosts in order.
    pub(crate) fn path(
        &mut self,
        given: &Params,
        registry: Registry,
        folder: &Path,
    ) -> Result<(Params, Vec<Hop>), Objection> {
        let (mut all, mut path) = (Params::default(), Vec::new());
        for element in registry.elements {
            let mut params = given.only(&element.keys());
            let files = files::read(folder, &element.keys(), &params)?;
            let plan = match element.resolve(&mut params, &files) {
                Err(Objection::Unsupported(why)) => {
                    self.unsupported = Some(why);
                    ElementPlan::default()
                }
                resolved => resolved?,
            };
            for position in 0..plan.hosts.len() {
                let hop = Hop {
                    element: element.name(),
                    position,
                    plan: plan.clone(),
                    params: params.clone(),
                    files: files.clone(),
                    emulated: None,
                };
                path.insert(
                    if plan.arrangement == Arrangement::Enclosing && position == 0 {
                        0
                    } else {
                        path.len()
                    },
                    hop,
                );
            }
            all.0.extend(params.0);
        }
        Ok((all, path))
    }
}

/// `at` is the test's table.
pub(crate) fn check_size(cells: &[Cell], at: &Span) -> Result<(), Fault> {
    let (mut labs, mut hosts): (Vec<&Cell>, _) = (Vec::new(), 0);
    for cell in cells.iter().filter(|cell| cell.unsupported.is_none()) {
        if labs.iter().any(|known| known.shares_lab_with(cell)) {
            continue;
        }
        labs.push(cell);
        hosts += cell.key_hosts();
        hosts +=
            1 + cell.subscribers.iter().map(|subscriber| subscriber.path.len() + 1).sum::<usize>();
        if hosts > MAX_HOSTS {
            let problem =
                format!("this test's paths take more than the limit of {MAX_HOSTS} hosts");
            let fix = "each distinct path has a lab of its own; split the test";
            return Err(Fault::new(at, problem, fix));
        }
    }
    Ok(())
}
