//! A soak's bookkeeping for 30 days, in virtual time.
#![cfg(test)]

use triptime_measure::{
    Blame, BlameRules, Book, Core, Event, Heard, Identity, Instant, Join, Nanos, Note, Pages,
    Route, Side, Spell, Stalls, ThreadId, ThreadRole, Timing,
};

const DAY: u64 = 24 * 60;
const MINUTE: Nanos = Nanos::seconds(60);
const DEADLINE: Nanos = Nanos::millis(3);

struct Soak {
    join: Join<Pages>,
    stalls: Stalls,
    subscriber: ThreadId,
    minutes: u64,
    /// The messages that were on time, late and lost.
    fates: [u64; 3],
}

fn instant(at: Instant) -> Timing {
    Timing { began: at, handed_over: at, ended: at, ..Timing::default() }
}

impl Soak {
    fn new() -> Self {
        let pages = Pages::new(Instant::ORIGIN..Instant(MINUTE.0 * 31 * DAY), MINUTE, DEADLINE);
        let rules = BlameRules {
            excuses: true,
            is_one_way_datagram: true,
            least_transit: Nanos(0),
            times_those_left_alone: false,
        };
        let join = Join::new(Route::OneWay, Nanos::seconds(1), pages)
            .with_blame(Some(Blame::new(rules, 0, DEADLINE)));
        let mut stalls = Stalls::default();
        let subscriber = stalls.watch(ThreadRole::Subscriber(0), Core::default());
        Self { join, stalls, subscriber, minutes: 0, fates: [0; 3] }
    }

    /// An interval with a key rollover and a stall, and with one message of each fate.
    fn pass_a_minute(&mut self) {
        let start = Instant(MINUTE.0 * self.minutes);
        let end = start + MINUTE;
        for (second, takes) in
            [(1, Some(Nanos::micros(20))), (2, Some(Nanos::millis(9))), (3, None)]
        {
            let identity = Identity(4 * self.minutes + second);
            let due = start + Nanos::seconds(second);
            self.join
                .add(Side::Near, [Note::Sent { identity, due: Some(due), timing: instant(due) }]);
            let heard = Heard::Delivered { identity, recovered: false };
            self.join.add(
                Side::Far,
                takes.map(|takes| Note::Heard { heard, from: 0, timing: instant(due + takes) }),
            );
        }
        let stalled_from = start + Nanos::seconds(2);
        self.stalls.add(
            self.subscriber,
            [Spell::waiting(stalled_from..stalled_from + Nanos::millis(8))],
            end,
        );
        self.join.book().page(start).note(start, Event::KeyRollover);

        self.join.advance(end);
        self.join.blame_until(end, &self.stalls);
        self.stalls.forget_before(
            self.join.needs_stalls_from().min(end),
            &(Instant::ORIGIN..Instant::NEVER),
        );
        let settled = self.join.settled_before().min(end);
        while let Some(page) = self.join.book().close(settled) {
            let ledger = page.found.ledger;
            self.fates
                .iter_mut()
                .zip([ledger.on_time, ledger.late, ledger.lost])
                .for_each(|(sum, more)| *sum += more);
        }
        self.minutes += 1;
    }
}

#[test]
fn it_holds_no_more_memory_after_a_month_than_after_a_day() {
    let mut soak = Soak::new();
    (0..DAY).for_each(|_| soak.pass_a_minute());
    let later = allocation_counter::measure(|| (DAY..30 * DAY).for_each(|_| soak.pass_a_minute()));
    assert!(soak.fates.iter().all(|&count| count >= 30 * DAY - 1), "{:?}", soak.fates);
    assert_eq!(later.bytes_current, 0);
}
