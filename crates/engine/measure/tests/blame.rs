//! Late messages against stalls, in tables. All times are in microseconds.
#![cfg(test)]

use proptest::prelude::*;
use triptime_measure::ThreadRole::{Element, Publisher, Subscriber};
use triptime_measure::{
    Blame, BlameRules, Core, Detail, Heard, Identity, Instant, Join, LateBy, Ledger, Nanos, Note,
    Route, Side, Spell, Stalls, Tally, ThreadRole, Timing,
};

const DEADLINE: u64 = 3000;

/// A publisher and a gateway on one core, and two subscribers on a core each.
const THREADS: [(ThreadRole, usize); 4] =
    [(Publisher, 0), (Element(0), 0), (Subscriber(0), 1), (Subscriber(1), 2)];

/// When a message was due, taken up, sent, and delivered to the first subscriber.
type Message = [u64; 4];

fn held(from: u64, until: u64) -> Spell {
    Spell::waiting(Instant::micros(from)..Instant::micros(until))
}

/// Work, with a stall of so many microseconds somewhere in it.
fn working(from: u64, until: u64, stalled: u64) -> Spell {
    let worked = Nanos::micros(until - from - stalled);
    Spell { held: Nanos::micros(stalled), worked, ..held(from, until) }
}

struct Case {
    rules: BlameRules,
    /// The subscriber found nothing until so long before each arrival.
    idle_until_before: u64,
    /// The gateway's spells have come in up to this time.
    gateway_known_until: Instant,
    /// Whether the publisher's time is that of a stage, or else of the call that sends.
    works_in_a_stage: bool,
}

const USUAL: Case = Case {
    rules: BlameRules {
        excuses: true,
        is_one_way_datagram: true,
        least_transit: Nanos(0),
        times_those_left_alone: false,
    },
    idle_until_before: u64::MAX,
    gateway_known_until: Instant::NEVER,
    works_in_a_stage: true,
};

impl Case {
    fn ledger(&self, messages: &[Message], spells: &[(ThreadRole, Spell)]) -> Ledger {
        let mut stalls = Stalls::default();
        for (role, cpu) in THREADS {
            let thread = stalls.watch(role, Core { host: 0, cpu: Some(cpu) });
            let own = spells.iter().filter(|(whose, _)| *whose == role).map(|&(_, spell)| spell);
            let known = if role == Element(0) { self.gateway_known_until } else { Instant::NEVER };
            stalls.add(thread, own, known);
        }
        let deadline = Nanos::micros(DEADLINE);
        let mut join = Join::new(Route::OneWay, Nanos::MAX, Tally::new(deadline, Detail::Counts))
            .with_blame(Some(Blame::new(self.rules, 0, deadline)));
        for (number, message) in (0..).zip(messages) {
            let [due, began, sent, arrived] = message.map(Instant::micros);
            let identity = Identity(number);
            let mut timing = Timing { began, handed_over: began, ended: sent, ..Timing::default() };
            if self.works_in_a_stage {
                (timing.handed_over, timing.stages[0]) = (sent, began.until(sent));
            }
            join.add(Side::Near, [Note::Sent { identity, due: Some(due), timing }]);
            let idle_at = Instant::micros(message[3].saturating_sub(self.idle_until_before));
            let timing = Timing {
                idle_at,
                began: arrived,
                handed_over: arrived,
                ended: arrived,
                ..Timing::default()
            };
            let heard = Heard::Delivered { identity, recovered: false };
            join.add(Side::Far, [Note::Heard { heard, from: 0, timing }]);
        }
        join.add(Side::Near, [Note::Finished { at: Instant::seconds(100), unsent: 0 }]);
        join.advance(Instant::NEVER);
        assert_eq!(join.is_drained(), join.book().ledger().late == 0, "late ones await blame");
        join.blame_until(Instant::NEVER, &stalls);
        assert!(join.is_drained());
        let ledger = join.finish().finish().ledger;
        assert!(ledger.is_balanced());
        ledger
    }

    fn excuses(&self, message: Message, spells: &[(ThreadRole, Spell)]) -> bool {
        let ledger = self.ledger(&[message], spells);
        assert_eq!(ledger.late, 1);
        ledger.disturbed == 1
    }
}

#[test]
fn a_relays_backlog_from_an_earlier_stall_excuses_only_what_would_have_been_in_time() {
    let rules = BlameRules { times_those_left_alone: true, ..USUAL.rules };
    // The relay has been busy since 88 ms, and the late event is due at 100 ms.
    let relay = Case { rules, idle_until_before: 17_000, ..USUAL };
    let late = [100_000, 100_000, 100_010, 105_000];
    for (why, usual_time, stall, expected) in [
        ("the relay was held", 600, (Subscriber(0), held(88_000, 98_000)), 1),
        ("the publisher was, and then caught up", 600, (Publisher, held(78_000, 88_000)), 1),
        ("the publisher's stall added no work", 600, (Publisher, held(90_000, 98_000)), 0),
        ("the relay was idle again after it", 600, (Subscriber(0), held(70_000, 80_000)), 0),
        ("it was too short", 600, (Subscriber(0), held(88_000, 89_000)), 0),
        ("an event is late without it too", 3100, (Subscriber(0), held(88_000, 98_000)), 0),
    ] {
        let usual = [20_000, 20_000, 20_010, 20_000 + usual_time];
        assert_eq!(relay.ledger(&[usual, late], &[stall]).disturbed, expected, "{why}");
    }
}

#[test]
fn a_stall_excuses_only_if_it_was_at_that_moment_and_long_enough() {
    let waited = [1000, 6000, 6010, 6020];
    let slow_path = [1000, 1000, 1010, 6020];
    for (why, message, spells, expected) in [
        ("the publisher was held", waited, vec![(Publisher, held(500, 6000))], true),
        ("just long enough", waited, vec![(Publisher, held(3980, 6000))], true),
        ("not long enough", waited, vec![(Publisher, held(3990, 6000))], false),
        ("before it was due", waited, vec![(Publisher, held(0, 1500))], false),
        ("after it had arrived", waited, vec![(Subscriber(0), held(6020, 20_000))], false),
        ("the publisher had sent it", slow_path, vec![(Publisher, held(1010, 6000))], false),
        ("the subscriber did not have it", waited, vec![(Subscriber(0), held(0, 6000))], false),
        ("the subscriber was held", slow_path, vec![(Subscriber(0), held(0, 6000))], true),
        ("another subscriber was", slow_path, vec![(Subscriber(1), held(0, 6000))], false),
        ("the gateway was held", slow_path, vec![(Element(0), held(1010, 6000))], true),
        (
            "two stalls in a row add up",
            slow_path,
            vec![(Element(0), held(1010, 2500)), (Subscriber(0), held(4000, 5500))],
            true,
        ),
        (
            "two at the same time do not",
            slow_path,
            vec![(Element(0), held(2000, 3500)), (Subscriber(0), held(2100, 3600))],
            false,
        ),
        (
            "the gateway's stall may have come after its work",
            slow_path,
            vec![(Element(0), working(1010, 16_000, 10_000))],
            false,
        ),
        (
            "the publisher waited for our own gateway",
            waited,
            vec![(Publisher, held(1000, 6000)), (Element(0), working(1000, 6000, 0))],
            false,
        ),
        (
            "and the host took most of that time",
            waited,
            vec![(Publisher, held(1000, 6000)), (Element(0), working(1000, 6000, 4000))],
            true,
        ),
    ] {
        assert_eq!(USUAL.excuses(message, &spells), expected, "{why}");
    }
}

#[test]
fn nothing_is_excused_where_the_evidence_is_missing() {
    let (message, spells) = ([1000, 6000, 6010, 6020], [(Publisher, held(500, 6000))]);
    let unseen_work = Case { rules: BlameRules { excuses: false, ..USUAL.rules }, ..USUAL };
    let silent_neighbour = Case { gateway_known_until: Instant::ORIGIN, ..USUAL };
    assert!(!unseen_work.excuses(message, &spells) && !silent_neighbour.excuses(message, &spells));
}

#[test]
fn a_links_delay_and_jitter_are_never_a_stall() {
    let (message, spells) = ([0, 0, 10, 5000], [(Subscriber(0), held(100, 4000))]);
    let found_nothing_since = Case { idle_until_before: 5, ..USUAL };
    assert!(!found_nothing_since.excuses(message, &spells));
    let rules = BlameRules { least_transit: Nanos::millis(4), ..USUAL.rules };
    assert!(!Case { rules, ..USUAL }.excuses(message, &[(Element(0), held(100, 4000))]));
}

/// Messages that fall due each millisecond, and cross a line that takes 900 µs for each. The
/// publisher is stalled for the first 10 ms, and the message at `slow` takes 4 ms of its own.
fn behind_a_backlog(slow: u64) -> Ledger {
    let mut line_free = 0;
    let messages = (0..120).map(|number| {
        let sent = (number * 1000).max(10_000);
        line_free = line_free.max(sent) + if number == slow { 4000 } else { 900 };
        [number * 1000, sent, sent, line_free]
    });
    USUAL.ledger(&Vec::from_iter(messages), &[(Publisher, held(0, 10_000))])
}

#[test]
fn the_backlog_from_a_stall_is_excused_and_a_slow_message_in_it_is_not() {
    let ledger = behind_a_backlog(u64::MAX);
    assert_eq!((ledger.late, ledger.disturbed), (79, 79));
    assert_eq!(behind_a_backlog(40).disturbed, 40);
}

#[test]
fn a_call_that_hangs_in_the_kernel_is_neither_excused_nor_put_down_to_the_profile() {
    let messages = [[0, 0, 10, 20], [1000, 1000, 5600, 5610], [2000, 5600, 5610, 5620]];
    let charged = [(Publisher, working(1000, 5610, 0))];
    let none = LateBy::default();
    assert_eq!(USUAL.ledger(&messages, &charged).late_by, LateBy { ends: 2, ..none });

    let in_the_call = Case { works_in_a_stage: false, ..USUAL }.ledger(&messages, &charged);
    assert_eq!((in_the_call.late, in_the_call.disturbed), (2, 0));
    assert_eq!(in_the_call.late_by, LateBy { unexplained_episodes: 1, ..none });
}

#[test]
fn what_is_not_excused_is_put_down_to_where_the_time_went() {
    let late_by = |messages: &[Message], spells: &[_]| USUAL.ledger(messages, spells).late_by;
    let none = LateBy::default();
    assert_eq!(
        late_by(
            &[[0, 0, 5000, 5010], [1000, 5000, 5010, 5020]],
            &[(Publisher, working(0, 5000, 0))]
        ),
        LateBy { ends: 2, ..none }
    );
    assert_eq!(
        late_by(&[[0, 0, 10, 5000]], &[(Element(0), working(10, 4900, 0))]),
        LateBy { path_elements: 1, ..none }
    );
    let next_is_signed = [(Element(0), held(10, 4900)), (Publisher, working(10, 4900, 0))];
    assert_eq!(late_by(&[[0, 0, 10, 5000]], &next_is_signed), LateBy { shared_core: 1, ..none });
    assert_eq!(
        late_by(
            &[
                [0, 0, 10, 5000],
                [1000, 1000, 1010, 5010],
                [9000, 9000, 9010, 9020],
                [10_000, 10_000, 10_010, 15_000]
            ],
            &[]
        ),
        LateBy { unexplained_episodes: 2, ..none }
    );
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    /// A publisher with any work and any stalls, against the same publisher without the stalls.
    #[test]
    fn no_message_is_excused_that_would_have_been_late_anyway(
        each in prop::collection::vec(
            (prop_oneof![9 => 10..900u64, 1 => 900..5000u64], prop_oneof![9 => Just(0), 1 => 100..9000u64]),
            1..80,
        ),
    ) {
        let (mut free, mut free_without_stalls, mut late_anyway) = (0, 0, 0);
        let (mut messages, mut spells) = (Vec::new(), Vec::new());
        for (due, &(work, stall)) in (0..).step_by(1000).zip(&each) {
            let began = free.max(due) + stall;
            spells.push((Publisher, held(began - stall, began)));
            free = began + work;
            messages.push([due, began, free, free]);
            free_without_stalls = free_without_stalls.max(due) + work;
            late_anyway += u64::from(free_without_stalls - due > DEADLINE);
        }
        let ledger = USUAL.ledger(&messages, &spells);
        prop_assert!(ledger.missed_when_left_alone() >= late_anyway);
    }
}
