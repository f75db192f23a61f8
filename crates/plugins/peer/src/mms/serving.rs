//! The library's server, as the publisher of reports or as the end that answers.

use libiec61850_sys::server::Server;
use triptime_measure::{Heard, Identity, Nanos, Stopwatch};
use triptime_plugin::{Challenge, Endpoint, Error, Evidence, Interest, Publisher, Result};
use triptime_sys::clock::monotonic;

use super::place::Place;

/// As wide as our own server's counter.
const COUNTS: std::ops::Range<i32> = 1 << 24..i32::MAX;

pub(super) struct Serving {
    place: Place,
    /// Only during a block, since its threads wake every millisecond on another cell's core.
    server: Option<Server>,
    is_reporting: bool,
    count: i32,
}

impl Serving {
    pub(super) fn new(place: Place) -> Self {
        Self { place, server: None, is_reporting: false, count: COUNTS.start }
    }

    fn awaits_client(&self) -> bool {
        self.place.publishes && !self.is_reporting
    }
}

impl Endpoint for Serving {
    fn resume(&mut self, _: bool) -> Result<()> {
        (self.server, self.is_reporting) = (None, false);
        self.server =
            Some(Server::start(self.place.resume()?, self.place.tls(), self.place.payload_len)?);
        Ok(())
    }

    fn poll(&mut self, _: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if self.awaits_client() && self.server.as_ref().is_some_and(Server::is_reporting) {
            // The client must have the answer to its Write before a report can count.
            std::thread::sleep(std::time::Duration::from_millis(20));
            self.is_reporting = true;
            self.place.begin_counting()?;
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        Interest {
            readable: None,
            timer: self.awaits_client().then(|| monotonic() + Nanos::millis(2)),
        }
    }

    fn park(&mut self) -> Result<u64> {
        let parked = self.place.park();
        self.server = None;
        parked.map(|()| 0)
    }

    fn evidence(&self) -> Evidence {
        self.place.evidence.clone()
    }
}

impl Publisher for Serving {
    fn is_ready(&self) -> bool {
        self.is_reporting
    }

    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.count =
            Some(self.count + 1).filter(|next| COUNTS.contains(next)).unwrap_or(COUNTS.start);
        self.place.count_message();
        watch.hand_over();
        self.server.as_mut().ok_or(Error::NotReady("the server is parked"))?.change(self.count);
        Ok(Identity(self.count as u64))
    }

    fn expect_challenge(&mut self) {
        self.place.rehearses = true;
    }

    fn challenge(&mut self, _: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.place.alter()?;
        self.publish(watch)
    }
}
