//! A slower processor, in virtual time.
#![cfg(test)]

use triptime_measure::{
    Clock, Cost, EmulatingClock, Instant, Nanos, SILENCE, Stage, Stopwatch, TooFast, VirtualClock,
    Work,
};

fn cost(sizes: &[usize], warm: &[u64], after_silence: &[u64]) -> Cost {
    let micros = |times: &[u64]| times.iter().copied().map(Nanos::micros).collect();
    Cost {
        sizes: sizes.into(),
        warm: micros(warm),
        after_silence: micros(after_silence),
        ..Cost::default()
    }
}

/// Each reading takes a nanosecond.
fn clock(costs: impl IntoIterator<Item = (Work, Cost)>) -> EmulatingClock<VirtualClock> {
    let mut clock = EmulatingClock::new(VirtualClock::stepping(Nanos(1)));
    clock.emulate(costs.into_iter().collect());
    clock
}

/// The microseconds that work on 100 octets takes in all, if this host needs `real` for it.
fn time_of(clock: &dyn Clock, work: Work, real: Nanos) -> u64 {
    let began = clock.now() - real;
    (clock.finish_work(work.on(100), began) - began).0 / 1000
}

#[test]
fn a_time_is_interpolated_between_sizes_and_never_flattered_outside_them() {
    for (cost, octets, micros, is_extrapolated) in [
        (cost(&[100, 1500], &[20, 90], &[]), 100, 20, false),
        (cost(&[100, 1500], &[20, 90], &[]), 800, 55, false),
        (cost(&[100, 1500], &[20, 90], &[]), 1500, 90, false),
        (cost(&[100, 1500], &[20, 90], &[]), 40, 20, true),
        (cost(&[100, 1500], &[20, 90], &[]), 2900, 160, true),
        (cost(&[100, 200, 300], &[10, 50, 60], &[]), 250, 55, false),
        (cost(&[100, 200], &[30, 20], &[]), 900, 20, true),
        (cost(&[100], &[20], &[]), 300, 60, true),
        (cost(&[], &[53], &[]), 9000, 53, false),
    ] {
        let found = (cost.time(octets, Nanos(0)), cost.is_extrapolated(octets));
        assert_eq!(found, (Nanos::micros(micros), is_extrapolated), "{cost:?} at {octets}");
    }
}

#[test]
fn each_stage_takes_the_processors_time_with_the_real_work_inside_it() {
    let clock =
        clock([(Work::Send, cost(&[], &[30], &[])), (Work::Protect, cost(&[], &[25], &[]))]);
    let mut watch = Stopwatch::publishing(&clock, clock.now());
    watch.charge(Work::Send.on(4000));
    watch.enter(Stage(1));
    clock.wait(clock.now() + Nanos::micros(7), None).unwrap();
    watch.charge(Work::Protect.on(100));
    watch.charge(Work::Protect.on(200).in_pieces(2));
    watch.enter(Stage(2));
    watch.charge(Work::Verify.on(100));
    assert_eq!(watch.stop().stages.map(|time| time.0 / 1000), [3 * 30, 3 * 25, 0, 0]);
}

#[test]
fn work_is_slower_the_longer_the_thread_has_slept_since_it_last_did_it() {
    let clock = clock([(Work::Verify, cost(&[], &[10], &[50]))]);
    let times = [0, SILENCE.0 / 4, 0, SILENCE.0, 9 * SILENCE.0].map(|sleep| {
        clock.wait(clock.now() + Nanos(sleep), None).unwrap();
        time_of(&clock, Work::Verify, Nanos(0))
    });
    assert_eq!(times, [10, 20, 10, 50, 50]);
}

#[test]
fn a_stall_adds_to_emulated_work_as_it_would_to_real_work() {
    /// It loses 4 ms when it reaches 1 ms.
    struct Stalling(VirtualClock);
    impl Clock for Stalling {
        fn now(&self) -> Instant {
            if self.0.now() == Instant::millis(1) {
                self.0.advance(Nanos::millis(4));
            }
            self.0.now()
        }
        fn wall(&self) -> std::time::Duration {
            self.0.wall()
        }
        fn wait(&self, _: Instant, _: Option<std::os::fd::BorrowedFd<'_>>) -> std::io::Result<()> {
            Ok(())
        }
        fn give_way(&self) {}
    }
    let stalling = Stalling(VirtualClock::stepping(Nanos(50)));
    stalling.0.advance(Nanos(50));
    let mut clock = EmulatingClock::new(stalling);
    clock.emulate([(Work::Protect, cost(&[], &[5000], &[]))].into());
    assert_eq!(time_of(&clock, Work::Protect, Nanos(0)), 9000);
}

#[test]
fn a_processor_is_too_fast_only_if_this_host_is_mostly_slower() {
    let clock = clock([(Work::Protect, cost(&[], &[10], &[]))]);
    clock.wait(Instant::seconds(1), None).unwrap();
    let block = |reals: &[u64]| {
        for &real in reals {
            assert_eq!(time_of(&clock, Work::Protect, Nanos::micros(real)), real.max(10));
        }
        clock
            .take_too_fast()
            .map(|TooFast { work, host, processor }| (work, host.0 / 1000, processor.0 / 1000))
    };
    assert_eq!(block(&[30, 12, 14, 15, 12, 13, 9, 9]), Some((Work::Protect, 12, 10)));
    assert_eq!(block(&[900, 900, 900, 900, 2, 2, 2, 2]), None);
    assert_eq!(block(&[11; 20]), None);
    assert_eq!(block(&[40; 3]), None);
}

#[test]
fn a_stations_relay_cools_between_its_bursts_although_its_thread_spins() {
    for (cools_while_awake, expected) in [(true, [90, 10, 50]), (false, [10; 3])] {
        let clock = clock([(Work::Verify, Cost { cools_while_awake, ..cost(&[], &[10], &[90]) })]);
        let after = |pause: Nanos| {
            let until = clock.now() + pause;
            while clock.now() < until {}
            time_of(&clock, Work::Verify, Nanos(0))
        };
        assert_eq!([Nanos(0), Nanos(0), Nanos::millis(5)].map(after), expected);
    }
}
