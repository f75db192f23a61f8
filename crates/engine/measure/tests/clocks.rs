//! One-way figures between two hosts whose clocks misbehave, in virtual time.
#![cfg(test)]

use std::cell::Cell;
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use proptest::prelude::*;
use triptime_measure::{
    Clock, Event, Heard, Identity, Instant, Join, Measurement, Metric, Nanos, Note, Offset, Pages,
    Probe, Reading, Route, Side, Timing,
};

const MILLISECOND: i64 = 1_000_000;
const SECOND: i64 = 1000 * MILLISECOND;
/// What every message really takes, each way.
const TRUTH: i64 = 300_000;
const EVERY: i64 = 10 * MILLISECOND;
const VISIT_EVERY: i64 = 250 * MILLISECOND;
const START: i64 = 1000 * SECOND;
const SECONDS: i64 = 8;

/// How far a clock is ahead of the truth, so long after the start.
type Error<'a> = &'a dyn Fn(i64) -> i64;
const NONE: Error<'static> = &|_| 0;

struct Host<'a> {
    truth: Cell<i64>,
    monotonic: Error<'a>,
    wall: Error<'a>,
}

impl<'a> Host<'a> {
    fn new(monotonic: Error<'a>, wall: Error<'a>) -> Self {
        Self { truth: Cell::default(), monotonic, wall }
    }

    fn at(&self, truth: i64) -> &Self {
        self.truth.set(truth);
        self
    }

    fn timing(&self, truth: i64) -> Timing {
        let now = self.at(truth).now();
        Timing { began: now, handed_over: now, ended: now, ..Timing::default() }
    }
}

impl Clock for Host<'_> {
    fn now(&self) -> Instant {
        Instant((START + self.truth.get() + (self.monotonic)(self.truth.get())).cast_unsigned())
    }

    fn wall(&self) -> Duration {
        let time = 1_700_000_000 * SECOND + self.truth.get() + (self.wall)(self.truth.get());
        Duration::from_nanos(time.cast_unsigned())
    }

    fn wait(&self, _: Instant, _: Option<BorrowedFd<'_>>) -> io::Result<()> {
        Ok(())
    }

    fn give_way(&self) {}
}

/// The control connection's delay there and back, and what both time services claim.
#[derive(Clone, Copy, Debug)]
struct Lab {
    ways: [i64; 2],
    bound: Option<Nanos>,
}

const UNSYNCHRONISED: Lab = Lab { ways: [80_000, 20_000], bound: None };
const WITH_PTP: Lab = Lab { bound: Some(Nanos::micros(1)), ..UNSYNCHRONISED };

/// Soaks as a publisher's daemon does, and returns each second's findings.
fn soak(far: &Host<'_>, Lab { ways: [there, back], bound }: Lab, route: Route) -> Vec<Measurement> {
    let near = Host::new(NONE, NONE);
    let span = near.at(0).now()..near.at(SECONDS * SECOND).now();
    let pages = Pages::new(span, Nanos::seconds(1), Nanos::millis(3));
    let (mut join, mut offset) = (Join::new(route, Nanos::seconds(1), pages), Offset::default());
    let delivery = |identity, timing| Note::Heard {
        heard: Heard::Delivered { identity, recovered: false },
        from: 0,
        timing,
    };
    for visit in (0..=SECONDS * SECOND / VISIT_EVERY).map(|visit| visit * VISIT_EVERY) {
        let mut heard = Vec::new();
        for due in ((visit - VISIT_EVERY).max(0)..visit).step_by(EVERY as usize) {
            let (identity, timing) = (Identity(due.cast_unsigned()), near.timing(due));
            join.add(Side::Near, [Note::Sent { identity, due: Some(timing.began), timing }]);
            heard.push(delivery(identity, far.timing(due + TRUTH)));
            let answer = delivery(identity, near.timing(due + 2 * TRUTH));
            join.add(Side::Near, (route == Route::Back).then_some(answer));
        }
        // Just before the next message is due.
        let at = visit - 2 * MILLISECOND;
        let probes = [0, 1].map(|probe| at + probe * (there + back)).map(|asked| Probe {
            asked: Reading::of(near.at(asked), bound),
            far: Reading::of(far.at(asked + there), bound),
            answered: near.at(asked + there + back).now(),
        });
        let horizon = near.at(at).now();
        let translation = offset.exchange(&probes, horizon).unwrap();
        join.add(
            Side::Abroad(translation.doubt),
            heard.into_iter().map(|note| translation.apply(note)),
        );
        join.advance(horizon);
        translation.doubt.event.into_iter().for_each(|event| {
            triptime_measure::Book::page(join.book(), horizon).note(horizon, event)
        });
    }
    join.advance(Instant::NEVER);
    let mut pages = join.finish();
    std::iter::from_fn(|| pages.close(Instant::NEVER)).map(|page| page.found).collect()
}

fn range(second: &Measurement, metric: Metric) -> [i64; 2] {
    [second.metrics[&metric].min(), second.metrics[&metric].max()].map(|time| time.0.cast_signed())
}

/// No figure is too small, and none is too large by more than is stated.
#[track_caller]
fn assert_within_bounds(seconds: &[Measurement]) {
    for second in seconds {
        assert_eq!((second.ledger.delivered(), second.ledger.negative), (100, 0));
        let ([least, most], [_, error]) =
            (range(second, Metric::Latency), range(second, Metric::ClockError));
        assert!(least >= TRUTH && most - error <= TRUTH, "{least} to {most}, less {error}");
    }
}

fn suspect(seconds: &[Measurement]) -> Vec<usize> {
    (0..seconds.len()).filter(|&second| seconds[second].ledger.is_clock_suspect()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..triptime_testkit::seeded() })]

    #[test]
    fn no_offset_drift_or_step_takes_a_figure_outside_its_bound(
        offset in -900 * SECOND..900 * SECOND,
        ppm in -500..=500_i64,
        step in prop_oneof![Just(0), -50 * MILLISECOND..50 * MILLISECOND, Just(37 * SECOND), Just(-37 * SECOND)],
        step_at in 0..SECONDS * SECOND,
        ways in [1000..400_000_i64, 1000..400_000_i64],
        has_ptp: bool,
    ) {
        let wall = |at: i64| at * ppm / 1_000_000 + if at >= step_at { step } else { 0 };
        let monotonic = |at| offset + wall(at);
        // A time service that is out by less than an exchange can show is believed.
        let bound = has_ptp.then_some(Nanos::millis(4));
        assert_within_bounds(&soak(&Host::new(&monotonic, &wall), Lab { ways, bound }, Route::OneWay));
    }
}

#[test]
fn good_clocks_give_the_round_trip_of_the_exchange_as_the_bound_and_ptp_narrows_it() {
    for (lab, most) in [(UNSYNCHRONISED, 151_000), (WITH_PTP, 4001)] {
        let seconds = soak(&Host::new(&|_| 500 * SECOND, NONE), lab, Route::OneWay);
        assert_within_bounds(&seconds);
        assert_eq!(suspect(&seconds), [0; 0]);
        assert!(
            seconds.iter().all(|second| range(second, Metric::ClockError)[1] < most),
            "{lab:?}"
        );
    }
}

#[test]
fn an_excursion_of_ptp_marks_its_intervals_and_is_not_recorded_as_latency() {
    for size in [10, -10, 50, -50].map(|size| size * MILLISECOND) {
        // The wall clock is stepped away within the third second, and back within the fifth.
        let wall =
            |at| if (2300 * MILLISECOND..4300 * MILLISECOND).contains(&at) { size } else { 0 };
        let seconds = soak(&Host::new(NONE, &wall), WITH_PTP, Route::OneWay);
        assert_within_bounds(&seconds);
        assert_eq!(suspect(&seconds), [2, 3, 4]);
        assert!(seconds.iter().all(|second| second.ledger.on_time == 100));

        // It is slewed away and back instead, which moves the monotonic clock too.
        let slewed = |at: i64| size * (SECOND - (at - 3400 * MILLISECOND).abs()).max(0) / SECOND;
        let seconds = soak(&Host::new(&slewed, &slewed), WITH_PTP, Route::OneWay);
        assert_eq!(suspect(&seconds), [2, 3, 4]);
        assert_within_bounds(&[&seconds[..3], &seconds[4..]].concat());
    }
}

#[test]
fn tai_taken_for_utc_marks_every_interval_and_moves_no_figure() {
    let seconds = soak(&Host::new(NONE, &|_| 37 * SECOND), WITH_PTP, Route::OneWay);
    assert_within_bounds(&seconds);
    assert_eq!(suspect(&seconds).len(), seconds.len());
    assert!(
        seconds
            .iter()
            .all(|second| second.ledger.on_time == 100
                && second.events[0].1 == Event::ClocksDisagree)
    );
}

#[test]
fn a_swing_that_no_exchange_sees_gives_negative_values_which_are_counted_and_never_clamped() {
    let swing = |at| {
        if (2100 * MILLISECOND..2150 * MILLISECOND).contains(&at) { -20 * MILLISECOND } else { 0 }
    };
    let seconds = soak(&Host::new(&swing, &swing), UNSYNCHRONISED, Route::OneWay);
    let Measurement { ledger, metrics, .. } = &seconds[2];
    assert_eq!((ledger.negative, ledger.late, ledger.on_time), (5, 5, 95));
    assert_eq!((metrics[&Metric::Latency].count(), suspect(&seconds)), (95, vec![2]));
    assert!(range(&seconds[2], Metric::Latency)[0] >= TRUTH);
}

#[test]
fn a_round_trip_is_the_same_whatever_the_reflectors_clocks_do() {
    let wild = |at: i64| {
        [37 * SECOND, -50 * MILLISECOND, at / 10][(at.abs() / (700 * MILLISECOND)) as usize % 3]
    };
    for second in soak(&Host::new(&wild, &wild), WITH_PTP, Route::Back) {
        assert_eq!((second.ledger.on_time, second.ledger.is_clock_suspect()), (100, false));
        assert_eq!(range(&second, Metric::Latency), [2 * TRUTH; 2]);
    }
}
