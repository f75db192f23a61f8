use triptime_measure::{Clock, Heard, Instant, Moment, Nanos, Note, Stopwatch, ThreadAccount};
use triptime_plugin::Forwarder;

use super::reporter::Reporter;
use crate::Result;
use crate::ring::{KeyNews, Order, Writer};

/// A sleep can end this late. For the last stretch before its timer, an element stays awake, and
/// only offers its core to others.
const WAKE_EARLY: Nanos = Nanos::micros(200);

/// Polls a path element until it is parked.
pub(crate) fn forward(
    clock: &dyn Clock,
    account: Option<&dyn ThreadAccount>,
    ring: &mut Writer,
    forwarder: &mut dyn Forwarder,
) -> Result<()> {
    ring.signals.wake();
    let mut reporter = Reporter::new(clock, account, true);
    let forwarded = poll_until_parked(clock, &mut reporter, ring, forwarder);
    ring.signals.reach(Instant::NEVER);
    forwarded
}

fn poll_until_parked(
    clock: &dyn Clock,
    reporter: &mut Reporter<'_>,
    ring: &mut Writer,
    forwarder: &mut dyn Forwarder,
) -> Result<()> {
    let mut has_just_woken = false;
    while !ring.signals.is(Order::Park) {
        while let Ok(news) = ring.keys.pop() {
            // A box stands alone, where no fault makes it forget anything.
            if let KeyNews::Key(key) = news {
                forwarder.install(key, clock)?;
            }
        }
        let has_worked = forwarder.poll(clock)?;
        if forwarder.has_met_unknown_key() {
            ring.ask_for_key(clock.now())?;
        }
        if let Some(event) = forwarder.take_event() {
            // Nobody empties the ring of an element that stands alone.
            let timing = Stopwatch::polling(clock, clock.now()).stop();
            ring.notes.push(Note::Heard { heard: Heard::Event(event), from: 0, timing }).ok();
            reporter.worked();
        }
        if has_worked {
            reporter.worked();
            let wanted_since = forwarder.wanted_since(clock);
            if wanted_since.is_some() || has_just_woken {
                reporter.was_wanted_since(wanted_since, ring);
            }
        }
        has_just_woken = false;
        let now = reporter.tick(ring);
        if has_worked {
            reporter.look_back(Moment::Busy, ring);
            continue;
        }
        let interest = forwarder.interest();
        match interest.timer.map(|timer| timer - WAKE_EARLY) {
            Some(wake_at) if now >= wake_at => {
                reporter.give_way();
                reporter.look_back(Moment::Busy, ring);
                reporter.tick(ring);
            }
            wake_at => {
                let until = wake_at.unwrap_or(Instant::NEVER);
                reporter.sleep(ring, || clock.wait(until, interest.readable))?;
                has_just_woken = true;
            }
        }
    }
    Ok(())
}
