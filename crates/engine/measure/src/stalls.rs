//! The spells of all threads that a cell's messages depend on, and how much of them the host took.
//!
//! A thread that was kept from running was not always stalled: another thread of ours may have had
//! its core. So whatever our other threads on that core may have run is taken off.

use std::collections::VecDeque;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::spell::length;
use crate::{Instant, Nanos, SHORTEST_STALL, Spell};

/// What it takes to switch to a thread and away from it, which lies outside its spell.
const SWITCHING: Nanos = Nanos::micros(5);
/// A thread's running is remembered for this much longer than its stalls, since a neighbour's long
/// stall reaches back.
const MEMORY: Nanos = Nanos::seconds(2);
/// No more stalls than this are listed for a thread or a cell.
const MOST_LISTED: usize = 10;

/// What a thread does for a cell. Subscribers are counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ThreadRole {
    /// It sends to every subscriber.
    Publisher,
    /// It is a path element on the way to this subscriber.
    Element(usize),
    /// It is this subscriber.
    Subscriber(usize),
    /// It serves or fetches group keys. No message passes it, but it may take another thread's core.
    Keys,
}

/// Where a thread runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Core {
    /// Its host, numbered within the cell. The publisher's is 0.
    pub host: usize,
    /// Its logical processor, unless the kernel may move it.
    pub cpu: Option<usize>,
}

impl Core {
    fn may_be(self, other: Self) -> bool {
        self.host == other.host && self.cpu.zip(other.cpu).is_none_or(|(own, its)| own == its)
    }
}

/// A time for which the host kept one thread from running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stall {
    /// Whose it was.
    pub thread: ThreadRole,
    /// When it began.
    pub at: Instant,
    /// How long it lasted.
    pub length: Nanos,
}

impl Stall {
    /// Keeps the longest few of `stalls`, longest first.
    pub fn keep_longest(stalls: &mut Vec<Self>) {
        stalls.sort_by_key(|stall| std::cmp::Reverse(stall.length));
        stalls.truncate(MOST_LISTED);
    }
}

/// Names one thread of a [`Stalls`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadId(usize);

struct Thread {
    role: ThreadRole,
    core: Core,
    /// In order of time.
    spells: VecDeque<Spell>,
    /// Those of them in which it was held up.
    held: VecDeque<Spell>,
    /// All its spells from before this time are in.
    known_until: Instant,
    /// Of the stalls that have been forgotten: the longest few, and the sum.
    longest: Vec<Stall>,
    stalled: Nanos,
}

/// The recent spells of a cell's threads.
#[derive(Default)]
pub struct Stalls {
    threads: Vec<Thread>,
}

impl Stalls {
    /// Adds a thread, of which nothing is known yet.
    pub fn watch(&mut self, role: ThreadRole, core: Core) -> ThreadId {
        self.threads.push(Thread {
            role,
            core,
            spells: VecDeque::new(),
            held: VecDeque::new(),
            known_until: Instant::ORIGIN,
            longest: Vec::new(),
            stalled: Nanos(0),
        });
        ThreadId(self.threads.len() - 1)
    }

    /// Takes a batch of a thread's spells, after which all from before `horizon` are in.
    pub fn add(&mut self, id: ThreadId, spells: impl IntoIterator<Item = Spell>, horizon: Instant) {
        let thread = &mut self.threads[id.0];
        for spell in spells {
            insert(&mut thread.spells, spell);
            if spell.held >= SHORTEST_STALL {
                insert(&mut thread.held, spell);
            }
        }
        thread.known_until = thread.known_until.max(horizon);
    }

    /// Notes that the thread's spells up to `time` were lost. It may have run all that while.
    pub fn lose_until(&mut self, id: ThreadId, time: Instant) {
        let from = self.threads[id.0].known_until;
        self.add(
            id,
            (from < time).then_some(Spell { from, until: time, ..Spell::default() }),
            time,
        );
    }

    /// Every thread's spells from before this time are in.
    pub fn known_until(&self) -> Instant {
        self.threads.iter().map(|thread| thread.known_until).min().unwrap_or(Instant::NEVER)
    }

    /// Frees the memory of the spells that ended before `time`. The stalls among them that touch
    /// `timed` are summed up first. Outside it, triptime's own bookkeeping takes the cores.
    pub fn forget_before(&mut self, time: Instant, timed: &Range<Instant>) {
        for index in 0..self.threads.len() {
            while let Some(spell) = self.threads[index].held.pop_front_if(|held| held.until < time)
            {
                if spell.until < timed.start || spell.from >= timed.end {
                    continue;
                }
                let length = self.stalled_within(index, &spell, &(spell.from..spell.until));
                let thread = &mut self.threads[index];
                if length >= SHORTEST_STALL {
                    thread.stalled += length;
                    thread.longest.push(Stall { thread: thread.role, at: spell.from, length });
                    Stall::keep_longest(&mut thread.longest);
                }
            }
        }
        for thread in &mut self.threads {
            while thread.spells.pop_front_if(|spell| spell.until + MEMORY < time).is_some() {}
        }
    }

    /// Of the stalls that have been summed up on the way to `subscriber`: the longest few, and the
    /// most that one thread has lost in all.
    pub fn summary(&self, subscriber: usize) -> (Vec<Stall>, Nanos) {
        let on_its_way = self.threads.iter().filter(|thread| match thread.role {
            ThreadRole::Publisher => true,
            ThreadRole::Keys => false,
            ThreadRole::Element(own) | ThreadRole::Subscriber(own) => own == subscriber,
        });
        let mut longest =
            Vec::from_iter(on_its_way.clone().flat_map(|stalls| &stalls.longest).copied());
        Stall::keep_longest(&mut longest);
        (longest, on_its_way.map(|thread| thread.stalled).max().unwrap_or_default())
    }

    /// Whether any thread may have been kept from running within `window`.
    pub(crate) fn touch(&self, window: &Range<Instant>) -> bool {
        self.threads.iter().any(|thread| overlapping(&thread.held, window.clone()).next().is_some())
    }

    /// The time for which a thread in this role was kept from running, if that lasted into `window`.
    pub(crate) fn lasting_into(
        &self,
        role: ThreadRole,
        window: &Range<Instant>,
    ) -> Option<Range<Instant>> {
        let threads = self.threads.iter().filter(|thread| thread.role == role);
        let mut spells = threads.flat_map(|thread| overlapping(&thread.held, window.clone()));
        spells.next().map(|spell| spell.from..spell.until)
    }

    /// For how long the host surely stalled at least one thread, each within its own window.
    pub(crate) fn stalled(&self, window_of: impl Fn(ThreadRole) -> Range<Instant>) -> Nanos {
        self.longest_cover(window_of, |index, spell, window| {
            self.stalled_within(index, spell, window)
        })
    }

    /// For how long at least one thread was surely kept from running, by the host or by our own
    /// threads, each within its own window.
    pub(crate) fn held(&self, window_of: impl Fn(ThreadRole) -> Range<Instant>) -> Nanos {
        self.longest_cover(window_of, |_, spell, window| spell.surely_within(spell.held, window))
    }

    /// How long the threads surely worked on frames, each within its own window.
    pub(crate) fn worked(&self, window_of: impl Fn(ThreadRole) -> Range<Instant>) -> Nanos {
        let of_thread = |thread: &Thread| {
            let window = window_of(thread.role);
            let spells = overlapping(&thread.spells, window.clone());
            spells.map(|spell| spell.surely_within(spell.worked, &window).0).sum::<u64>()
        };
        Nanos(self.threads.iter().map(of_thread).sum())
    }

    /// Adds up what `share` gives for each held spell. Where spells of several threads overlap, as
    /// when the whole host stands still, no moment is counted twice.
    fn longest_cover(
        &self,
        window_of: impl Fn(ThreadRole) -> Range<Instant>,
        share: impl Fn(usize, &Spell, &Range<Instant>) -> Nanos,
    ) -> Nanos {
        let mut pieces = Vec::new();
        for (index, thread) in self.threads.iter().enumerate() {
            let window = window_of(thread.role);
            let spells = overlapping(&thread.held, window.clone());
            pieces.extend(spells.map(|spell| (index, spell, spell.within(&window))));
        }
        pieces.sort_by_key(|(_, _, piece)| piece.end);

        // The most that can be counted up to each piece's end.
        let mut totals = vec![(Instant::ORIGIN, Nanos(0))];
        let mut best = Nanos(0);
        for (index, spell, piece) in pieces {
            for &(counted_until, total) in totals.iter().rev() {
                let rest = piece.start.max(counted_until)..piece.end;
                best = best.max(total + share(index, spell, &rest));
                if counted_until <= piece.start {
                    break;
                }
            }
            totals.push((piece.end, best));
        }
        best
    }

    /// How much of one thread's spell the host surely took within `window`.
    fn stalled_within(&self, index: usize, spell: &Spell, window: &Range<Instant>) -> Nanos {
        let core = self.threads[index].core;
        let shared = spell.within(window);
        let neighbours = self
            .threads
            .iter()
            .enumerate()
            .filter(|&(other, thread)| other != index && thread.core.may_be(core));
        let ours = neighbours.map(|(_, thread)| thread.may_have_run(&shared).0).sum();
        spell.surely_within(spell.held, window).saturating_sub(Nanos(ours))
    }
}

impl Thread {
    /// The most that it can have run within `window`.
    fn may_have_run(&self, window: &Range<Instant>) -> Nanos {
        let unknown = window.start.max(self.known_until)..window.end;
        let reported = overlapping(&self.spells, window.clone()).map(|spell| {
            let running = spell.length().saturating_sub(spell.held);
            (running.min(length(&spell.within(window))) + SWITCHING).0
        });
        length(&unknown) + Nanos(reported.sum())
    }
}

/// A wait for the core is reported after the running that followed it, so a spell is not always last.
fn insert(spells: &mut VecDeque<Spell>, spell: Spell) {
    let later = spells.iter().rev().take_while(|other| other.from > spell.from).count();
    spells.insert(spells.len() - later, spell);
}

fn overlapping(spells: &VecDeque<Spell>, window: Range<Instant>) -> impl Iterator<Item = &Spell> {
    let first = spells.partition_point(|spell| spell.until <= window.start);
    spells.range(first..).take_while(move |spell| !window.is_empty() && spell.from < window.end)
}
