use anyhow::Result;
use triptime_measure::{Clock, Nanos};
use triptime_transport::Forwarder;

use crate::ring::{Order, Signals};

/// A sleep can end this late. For the last stretch before its timer, an element stays awake, and
/// only offers its core to others.
const WAKE_EARLY: Nanos = Nanos::micros(200);

/// Polls a path element until it is parked.
pub(crate) fn forward(
    clock: &dyn Clock,
    signals: &Signals,
    forwarder: &mut dyn Forwarder,
) -> Result<()> {
    while !signals.is(Order::Park) {
        if forwarder.poll(clock)? {
            continue;
        }
        let interest = forwarder.interest();
        match interest.timer.map(|timer| WAKE_EARLY.until(timer)) {
            Some(wake_at) if clock.now() >= wake_at => clock.give_way(),
            wake_at => clock.wait(wake_at.unwrap_or(Nanos::NEVER), interest.readable)?,
        }
    }
    Ok(())
}
