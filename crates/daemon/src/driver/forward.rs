use anyhow::Result;
use triptime_measure::{Clock, Heard, Nanos, Note, Stopwatch};
use triptime_transport::Forwarder;

use crate::ring::{Order, Writer};

/// A sleep can end this late. For the last stretch before its timer, an element stays awake, and
/// only offers its core to others.
const WAKE_EARLY: Nanos = Nanos::micros(200);

/// Polls a path element until it is parked.
pub(crate) fn forward(
    clock: &dyn Clock,
    ring: &mut Writer,
    forwarder: &mut dyn Forwarder,
) -> Result<()> {
    while !ring.signals.is(Order::Park) {
        let has_worked = forwarder.poll(clock)?;
        if let Some(event) = forwarder.take_event() {
            // Only a soak empties an element's ring.
            let timing = Stopwatch::polling(clock, clock.now()).stop();
            ring.notes.push(Note::Heard { heard: Heard::Event(event), from: 0, timing }).ok();
        }
        if has_worked {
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
