//! What each planned fault costs: the messages that it takes, and the time to recover from it.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::{Book, Distribution, Instant, Nanos, Outage, Outages};

/// Keys can still run out just after a server is back. So a recovery stands only after this long.
const RECOVERY_STANDS_AFTER: Nanos = Nanos::seconds(10);

/// What all occurrences of one fault have cost.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Toll {
    /// How often it happened.
    pub times: u64,
    /// The messages from its beginning until the recovery that never arrived, or only by a
    /// retransmission after their deadline.
    pub missed: u64,
    /// Those of them that a subscriber had refused for want of the key.
    pub for_want_of_key: u64,
    /// Those of them that were pushed out of the publisher's buffer.
    #[serde(default)]
    pub overflowed: u64,
    /// How often nothing was delivered before it came again, or before the cell ended.
    pub unrecovered: u64,
    /// From its end until messages were verified again, and kept being verified.
    pub recovery: Distribution,
    /// From its end until the last message had arrived that was due before the recovery. It counts
    /// only if a later message has shown that no more of those were to come.
    #[serde(default)]
    pub backlog: Distribution,
}

impl Toll {
    /// Adds each of `more` to the toll of the same row.
    pub fn merge_rows(tolls: &mut Vec<Self>, more: &[Self]) {
        tolls.resize_with(tolls.len().max(more.len()), Self::default);
        for (toll, more) in tolls.iter_mut().zip(more) {
            toll.times += more.times;
            toll.missed += more.missed;
            toll.for_want_of_key += more.for_want_of_key;
            toll.overflowed += more.overflowed;
            toll.unrecovered += more.unrecovered;
            toll.backlog.merge(&more.backlog);
            toll.recovery.merge(&more.recovery);
        }
    }
}

/// An occurrence whose toll may still grow.
struct Recovering {
    outage: Outage,
    recovered: Option<Instant>,
    /// Once a later fault has taken over: when that began.
    superseded: Option<Instant>,
    /// When the latest message arrived that was due before the recovery.
    backlog_until: Option<Instant>,
    /// Whether a message has arrived that was due after the recovery.
    has_caught_up: bool,
}

/// Follows one subscriber's faults. It is told of deliveries and refusals in order of time.
#[derive(Default)]
pub(crate) struct Aftermath {
    outages: Outages,
    deadline: Nanos,
    open: VecDeque<Recovering>,
}

impl Aftermath {
    pub(crate) fn new(outages: Outages, deadline: Nanos) -> Self {
        Self { outages, deadline, open: VecDeque::new() }
    }

    /// Opens the faults that have begun by `now`, and enters those that nothing can change any more.
    /// A message is settled within `patience`.
    pub(crate) fn advance(&mut self, now: Instant, patience: Nanos, book: &mut impl Book) {
        while let Some(outage) = self.outages.take_begun(now) {
            let begins = outage.span.start;
            for earlier in &mut self.open {
                if earlier.recovered.is_some() || earlier.outage.row == outage.row {
                    earlier.superseded.get_or_insert(begins);
                }
            }
            book.page(begins).note(begins, outage.what.event());
            book.page(begins).toll(outage.row).times += 1;
            self.open.push_back(Recovering {
                outage,
                recovered: None,
                superseded: None,
                backlog_until: None,
                has_caught_up: false,
            });
        }
        let stands = |open: &mut Recovering| {
            let since = open.backlog_until.or(open.recovered).or(open.superseded);
            since.is_some_and(|since| now > since + patience + RECOVERY_STANDS_AFTER)
        };
        while let Some(recovering) = self.open.pop_front_if(stands) {
            recovering.enter(book);
        }
    }

    /// A message has been verified.
    pub(crate) fn delivered(&mut self, at: Instant) {
        self.over_by(at).for_each(|recovered| *recovered = recovered.or(Some(at)));
    }

    /// A frame has been refused for want of its key, so no recovery has lasted.
    pub(crate) fn refused_for_key(&mut self, at: Instant) {
        self.over_by(at).for_each(|recovered| *recovered = None);
    }

    /// Charges a message that has missed its deadline to the latest fault from which the subscriber
    /// had not recovered when it was due.
    pub(crate) fn charge(&self, due: Instant, lacked_key: bool, book: &mut impl Book) {
        if let Some(row) = self.row_to_blame(due) {
            let toll = book.page(due).toll(row);
            toll.missed += 1;
            toll.for_want_of_key += u64::from(lacked_key);
        }
    }

    /// Notes that a message which is about to be charged was pushed out of a buffer.
    pub(crate) fn charge_overflow(&self, due: Instant, book: &mut impl Book) {
        self.row_to_blame(due).into_iter().for_each(|row| book.page(due).toll(row).overflowed += 1);
    }

    fn row_to_blame(&self, due: Instant) -> Option<usize> {
        let is_to_blame = |open: &&Recovering| {
            open.outage.span.start <= due + self.deadline
                && open.recovered.is_none_or(|recovered| due < recovered)
        };
        Some(self.open.iter().rfind(is_to_blame)?.outage.row)
    }

    /// A message that was due at this time has arrived, and messages arrive in order. Returns whether
    /// it has waited for a fault to end, or behind others that did.
    pub(crate) fn follow_backlog(&mut self, due: Instant, arrived: Instant) -> bool {
        let mut has_waited = false;
        for open in self.open.iter_mut().filter(|open| open.outage.what.deafens_subscribers()) {
            match open.recovered.filter(|_| !open.has_caught_up) {
                Some(recovered) if due < recovered => open.backlog_until = Some(arrived),
                Some(_) => open.has_caught_up = true,
                None => {}
            }
            has_waited |= open.backlog_until.is_some_and(|until| due < until);
        }
        has_waited
    }

    /// Charges a message that a retransmission has brought, if that was too late.
    pub(crate) fn charge_if_late(
        &self,
        [due, arrived]: [Instant; 2],
        lacked_key: bool,
        book: &mut impl Book,
    ) {
        if due.until(arrived) > self.deadline {
            self.charge(due, lacked_key, book);
        }
    }

    /// Enters every fault that has begun.
    pub(crate) fn finish(&mut self, book: &mut impl Book) {
        self.open.drain(..).for_each(|recovering| recovering.enter(book));
    }

    /// The time of recovery of each fault that is over by `at`, and that no other has superseded.
    fn over_by(&mut self, at: Instant) -> impl Iterator<Item = &mut Option<Instant>> {
        let current = self.open.iter_mut().filter(|open| open.superseded.is_none());
        current.filter(move |open| at >= open.outage.span.end).map(|open| &mut open.recovered)
    }
}

impl Recovering {
    fn enter(self, book: &mut impl Book) {
        let ended = self.outage.span.end;
        let toll = book.page(ended).toll(self.outage.row);
        match self.recovered {
            Some(recovered) => toll.recovery.record(recovered - ended),
            None => toll.unrecovered += 1,
        }
        if let Some(until) = self.backlog_until.filter(|_| self.has_caught_up) {
            toll.backlog.record(until - ended);
        }
    }
}
