//! The publisher's loop and the join together, in virtual time.

use std::cell::Cell;
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;
use std::time::Duration;

use triptime_control::Block;
use triptime_measure::{
    Blame, BlameRules, Clock, Core, Detail, Heard, Identity, Instant, Join, Load, Measurement,
    Metric, Nanos, Note, Outages, Pace, Route, Side, Spacing, Stage, Stalls, Stopwatch, Tally,
    ThreadAccount, ThreadId, ThreadRole, VirtualClock,
};
use triptime_plugin::keys::Wait;
use triptime_plugin::{Endpoint, Evidence, Interest, Publisher, Result};

use super::{CellTerms, Driver, Start};
use crate::ring::{Order, Reader, Signals, ring};

const PATIENCE: Nanos = Nanos::seconds(1);

/// A core on which another program keeps each turn that it is offered for so long.
struct Contested<'a> {
    clock: &'a VirtualClock,
    rivals_turn: Nanos,
    last_offered: Cell<Instant>,
}

impl Clock for Contested<'_> {
    fn now(&self) -> Instant {
        self.clock.now()
    }

    fn wall(&self) -> Duration {
        self.clock.wall()
    }

    fn wait(&self, until: Instant, readable: Option<BorrowedFd<'_>>) -> io::Result<()> {
        self.clock.wait(until, readable)
    }

    fn give_way(&self) {
        self.clock.advance(self.rivals_turn);
        self.last_offered.set(self.clock.now());
    }
}

/// The thread has run all the time, but for what the test has taken from it.
struct Account<'a> {
    clock: &'a VirtualClock,
    taken: Cell<Nanos>,
}

impl ThreadAccount for Account<'_> {
    fn running(&self) -> Nanos {
        Instant::ORIGIN.until(self.clock.now()) - self.taken.get()
    }

    fn queueing(&self) -> Nanos {
        self.taken.get()
    }
}

/// Delivers to itself, and plays the daemon's other thread as it goes.
struct Loopback<'a> {
    clock: &'a VirtualClock,
    account: &'a Account<'a>,
    /// Whether its kernel shows stalls.
    is_watched: bool,
    /// What the message with this number costs.
    cost: fn(u64) -> Nanos,
    ready_from: Instant,
    /// Taken by the host once, after the fifth message, while there is nothing to do.
    hiccup: Nanos,
    halt_after: u64,
    /// If not, each poll finds nothing, as a one-way publisher's does.
    is_answered: bool,
    shares_core: bool,
    /// What an offer of its core costs.
    rivals_turn: Nanos,
    /// Besides its messages, it owes a frame this often.
    background_every: Option<Nanos>,
    background_sent: u64,
    sent: u64,
    last_sent_at: Instant,
    waiting: Option<Identity>,
    reader: Reader,
    signals: Arc<Signals>,
    join: Join,
    stalls: Stalls,
    thread: ThreadId,
}

impl Endpoint for Loopback<'_> {
    fn resume(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if let Some(identity) = self.waiting.take().filter(|_| self.is_answered) {
            return Ok(Some(Heard::Delivered { identity, recovered: false }));
        }
        if self.sent == 5 {
            self.account.taken.update(|taken| taken + self.hiccup);
            self.clock.advance(std::mem::take(&mut self.hiccup));
        }
        if self
            .background_every
            .is_some_and(|period| watch.last().0 / period.0 > self.background_sent)
        {
            watch.enter(Stage(0));
            self.background_sent += 1;
        }
        let batch = self.reader.take(watch.last());
        self.stalls.add(self.thread, batch.notes.iter().filter_map(Note::spell), batch.horizon);
        self.join.add(Side::Near, batch.notes);
        self.join.advance(batch.horizon);
        self.join.blame_until(batch.horizon, &self.stalls);
        if self.join.is_drained() {
            self.signals.order(Order::Park);
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: None, timer: Some(self.clock.now() + Nanos::millis(1)) }
    }

    fn park(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn evidence(&self) -> Evidence {
        Evidence::default()
    }
}

impl Publisher for Loopback<'_> {
    fn is_ready(&self) -> bool {
        self.ready_from == Instant::ORIGIN || self.clock.now() >= self.ready_from
    }

    fn publish(&mut self, _: &mut Stopwatch<'_>) -> Result<Identity> {
        self.clock.advance((self.cost)(self.sent));
        (self.sent, self.last_sent_at) = (self.sent + 1, self.clock.now());
        if self.sent == self.halt_after {
            self.signals.order(Order::Halt);
        }
        Ok(*self.waiting.insert(Identity(self.sent)))
    }
}

struct Outcome {
    found: Measurement,
    load: Load,
    took: Nanos,
    last_sent_at: Instant,
    last_offered: Instant,
    background_sent: u64,
}

fn run(rate: f64, messages: u64, warm_up: u64, adjust: impl FnOnce(&mut Loopback<'_>)) -> Outcome {
    let clock = VirtualClock::stepping(Nanos::micros(3));
    let (mut writer, reader) = ring();
    let account = Account { clock: &clock, taken: Cell::default() };
    let mut stalls = Stalls::default();
    let rules = BlameRules { excuses: true, ..BlameRules::default() };
    let mut publisher = Loopback {
        clock: &clock,
        account: &account,
        is_watched: true,
        thread: stalls.watch(ThreadRole::Publisher, Core::default()),
        stalls,
        cost: |_| Nanos::micros(10),
        ready_from: Instant::ORIGIN,
        hiccup: Nanos(0),
        halt_after: u64::MAX,
        is_answered: true,
        shares_core: false,
        rivals_turn: Nanos::micros(50),
        background_every: None,
        background_sent: 0,
        sent: 0,
        last_sent_at: Instant::ORIGIN,
        waiting: None,
        signals: reader.signals.clone(),
        reader,
        join: Join::new(Route::Back, PATIENCE, Tally::new(Nanos::millis(3), Detail::Distributions))
            .with_blame(Some(Blame::new(rules, 0, Nanos::millis(3)))),
    };
    adjust(&mut publisher);
    publisher.signals.order(Order::Run);

    let pace = Pace { rate, messages, spacing: Spacing::Periodic, seed: 0 };
    let detail = Detail::Distributions;
    let block = Block {
        timetable: None,
        stream: 0,
        warm_up,
        pace,
        rest: Nanos(0),
        pause: Nanos(0),
        saturate_for: None,
        afresh: false,
        challenge: None,
        patience: PATIENCE,
        detail,
        blame: Some(rules),
        linger: Nanos(0),
        waits_for_all: true,
    };
    let (wait, route, deadline) = (Wait::Spin, Route::Back, Nanos::millis(3));
    let terms = CellTerms { wait, shares_core: publisher.shares_core, route, answers: 1, deadline };
    let core = Contested {
        clock: &clock,
        rivals_turn: publisher.rivals_turn,
        last_offered: Cell::default(),
    };
    let driver = Driver::new(&core, publisher.is_watched.then_some(&account), &mut writer, terms);
    let load = driver.publish(&mut publisher, &block, Start::AfterPriming).unwrap();
    Outcome {
        found: publisher.join.finish().finish(),
        load,
        took: Instant::ORIGIN.until(clock.now()),
        last_sent_at: publisher.last_sent_at,
        last_offered: core.last_offered.get(),
        background_sent: publisher.background_sent,
    }
}

#[test]
fn sixty_seconds_at_4000_a_second_schedule_exactly_240_000_messages() {
    let Outcome { found, took, .. } = run(4000.0, 240_000, 0, |_| {});
    assert_eq!((found.ledger.scheduled, found.ledger.on_time), (240_000, 240_000));
    assert!(took.0.abs_diff(Nanos::seconds(60).0) < Nanos::millis(2).0, "it drifted to {took:#}");
    assert!(found.metrics[&Metric::SendLag].max() < Nanos::micros(10), "messages left in clumps");
}

#[test]
fn a_stall_shows_in_every_message_that_it_held_up() {
    let Outcome { found, load, .. } = run(1000.0, 1000, 0, |publisher| {
        publisher.cost = |number| if number == 500 { Nanos::millis(100) } else { Nanos(0) };
    });
    let since_due = found.metrics[&Metric::SinceDue].histogram();
    for decade in 0..10 {
        let from = Nanos::millis(10 * decade) + Nanos::micros(500);
        let count = since_due.count_between(from.0, (from + Nanos::millis(10)).0);
        assert!((9..=11).contains(&count), "{count} samples from {from}");
    }
    assert!((97..=100).contains(&found.ledger.late), "{:?}", found.ledger);
    assert_eq!(found.metrics[&Metric::Latency].histogram().count_between(1_000_000, u64::MAX), 1);
    assert!(load.capacity().unwrap() > 1000.0, "one stall is not overload");
    assert_eq!(found.ledger.disturbed, 0, "the time was the endpoint's, not the host's");
    assert_eq!(found.ledger.late_by.ends, found.ledger.late);
}

#[test]
fn messages_that_the_host_held_up_stay_late_and_are_disturbed_if_the_kernel_shows_that() {
    for is_watched in [true, false] {
        let Outcome { found, .. } = run(1000.0, 50, 0, |publisher| {
            publisher.hiccup = Nanos::micros(10_500);
            publisher.is_watched = is_watched;
        });
        assert_eq!(
            (found.ledger.late, found.ledger.disturbed),
            (7, if is_watched { 7 } else { 0 })
        );
        assert!(found.metrics[&Metric::SinceDue].max() > Nanos::millis(9));
    }
}

#[test]
fn a_publisher_that_cannot_keep_up_gives_up_in_time_and_says_what_it_could_hold() {
    let Outcome { found, load, took, .. } =
        run(5000.0, 10_000, 0, |publisher| publisher.cost = |_| Nanos::millis(2));
    assert!((490.0..500.0).contains(&load.capacity().unwrap()), "{load:?}");
    assert_eq!((found.ledger.scheduled, found.ledger.on_time), (10_000, 1));
    assert!((8500..8530).contains(&found.ledger.unsent), "{:?}", found.ledger);
    assert!(took < Nanos::millis(3010), "{took}");
}

fn beside_a_busy_program(publisher: &mut Loopback<'_>) {
    (publisher.is_answered, publisher.shares_core) = (false, true);
    publisher.rivals_turn = Nanos::millis(4);
}

#[test]
fn a_publisher_catches_up_after_another_programs_turn_on_its_core() {
    let Outcome { load, last_sent_at, .. } = run(2000.0, 2000, 0, beside_a_busy_program);
    assert!(last_sent_at < Instant::millis(1005), "{last_sent_at:?}");
    assert!(load.capacity().unwrap() > 20_000.0, "{load:?}");
}

#[test]
fn background_frames_catch_up_too() {
    for shares_core in [false, true] {
        let Outcome { took, background_sent, .. } = run(100.0, 100, 0, |publisher| {
            (publisher.shares_core, publisher.rivals_turn) = (shares_core, Nanos::millis(1));
            publisher.background_every = Some(Nanos::micros(100));
        });
        assert!(took.0 / 100_000 - background_sent < 25, "{background_sent} in {took}");
    }
}

#[test]
fn a_backlog_that_grows_while_others_have_the_core_is_overload() {
    let Outcome { load, last_sent_at, .. } = run(5000.0, 5000, 0, beside_a_busy_program);
    let held = 5000.0 * 1e9 / last_sent_at.0 as f64;
    assert!(
        held < 4000.0 && (load.capacity().unwrap() / held - 1.0).abs() < 0.02,
        "{held} {load:?}"
    );
}

#[test]
fn slow_priming_is_neither_timed_nor_passed_on() {
    let Outcome { found, .. } = run(1000.0, 50, 10, |publisher| {
        publisher.cost = |number| if number < 10 { Nanos::millis(20) } else { Nanos(0) };
    });
    assert_eq!((found.ledger.scheduled, found.ledger.on_time), (50, 50));
}

#[test]
fn waiting_for_a_connection_counts_against_the_messages_that_were_due() {
    let Outcome { found, .. } =
        run(100.0, 10, 0, |publisher| publisher.ready_from = Instant::millis(45));
    assert_eq!((found.ledger.late, found.ledger.on_time), (5, 5));
    let never = run(100.0, 10, 0, |publisher| publisher.ready_from = Instant::NEVER);
    assert_eq!(never.found.ledger.unsent, 10);
}

#[test]
fn halting_schedules_nothing_that_was_not_yet_due() {
    let Outcome { found, .. } =
        run(1000.0, 1_000_000_000, 0, |publisher| publisher.halt_after = 25);
    assert_eq!((found.ledger.scheduled, found.ledger.on_time), (25, 25));
}

/// Under a real-time policy, nobody could otherwise tell it to stop.
#[test]
fn a_publisher_whose_last_answer_never_comes_still_offers_its_core() {
    let Outcome { last_sent_at, last_offered, .. } =
        run(1000.0, 10, 0, |publisher| publisher.is_answered = false);
    assert!(last_offered > last_sent_at + Nanos::millis(500));
}

/// Finds nothing, is stalled for 10 ms, and then finds a retransmission with a new message behind it.
struct StalledSubscriber<'a> {
    clock: &'a VirtualClock,
    signals: Arc<Signals>,
    polls: u32,
}

impl Endpoint for StalledSubscriber<'_> {
    fn resume(&mut self, _: bool) -> Result<()> {
        Ok(())
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        self.polls += 1;
        match self.polls {
            1 => self.clock.advance(Nanos::millis(10)),
            2 => watch.enter(Stage(0)),
            _ => {
                self.signals.order(Order::Park);
                return Ok(Some(Heard::Delivered { identity: Identity(1), recovered: false }));
            }
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: None, timer: None }
    }

    fn park(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn evidence(&self) -> Evidence {
        Evidence::default()
    }
}

#[test]
fn a_message_behind_a_retransmission_may_have_waited_through_the_stall_before_both() {
    let clock = VirtualClock::stepping(Nanos::micros(3));
    let (mut writer, mut reader) = ring();
    let signals = reader.signals.clone();
    signals.order(Order::Run);
    let terms = CellTerms {
        wait: Wait::Spin,
        shares_core: false,
        route: Route::OneWay,
        answers: 0,
        deadline: Nanos::millis(3),
    };
    let mut subscriber = StalledSubscriber { clock: &clock, signals, polls: 0 };
    Driver::new(&clock, None, &mut writer, terms)
        .listen(&mut subscriber, Outages::default())
        .unwrap();

    let notes = reader.take(clock.now()).notes;
    let [Note::Heard { timing, .. }] = notes[..] else { panic!("{notes:?}") };
    assert!(
        timing.idle_at < Instant::millis(1) && timing.began > Instant::millis(10),
        "{timing:?}"
    );
}
