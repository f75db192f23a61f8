use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{LateBy, Refusal};

/// What became of every message: `scheduled = on_time + late + rejected + lost + unsent`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ledger {
    /// Messages that fell due.
    pub scheduled: u64,
    /// Delivered within the deadline.
    pub on_time: u64,
    /// Delivered after it.
    pub late: u64,
    /// Of the late ones, how many would have been in time but for a stall of the host.
    #[serde(default)]
    pub disturbed: u64,
    /// Of the other late ones, where the time went.
    #[serde(default)]
    pub late_by: LateBy,
    /// Arrived, refused, and never delivered.
    pub rejected: u64,
    /// Sent, and never arrived or overtaken by the next.
    pub lost: u64,
    /// Of the rejected and the lost, how many came under a key that the subscriber lacked, or were due
    /// while their key could not be brought to it.
    #[serde(default)]
    pub keyless: u64,
    /// Of the lost, how many the publisher said were pushed out of its buffer.
    #[serde(default)]
    pub overflowed: u64,
    /// The publisher never got to them.
    pub unsent: u64,
    /// Of those delivered, how many a retransmission brought.
    pub recovered: u64,
    /// Frames that repeated something already delivered.
    pub duplicates: u64,
    /// Frames that arrived after a later one.
    pub reordered: u64,
    /// Deliveries that no message was waiting for: it had been given up, or delivered already by a
    /// transport that cannot tell.
    pub unmatched: u64,
    /// Frames that found no room in our own sockets, or in the queue of the interface that sends them.
    pub socket_drops: u64,
    /// Frames that an emulated link dropped, in either direction, from the first timed message on.
    /// Retransmissions are among them, so they are not the messages lost.
    #[serde(default)]
    pub link_drops: u64,
    /// Of those delivered one way between hosts, how many while a clock misbehaved.
    #[serde(default)]
    pub clock_suspect: u64,
    /// Of the late ones, how many seemed to arrive before they were sent. They have no figure.
    #[serde(default)]
    pub negative: u64,
    /// Frames refused, by cause.
    pub refused: BTreeMap<Refusal, u64>,
}

impl Ledger {
    /// Adds another's counts.
    pub fn merge(&mut self, other: &Self) {
        let Self {
            scheduled,
            on_time,
            late,
            disturbed,
            late_by,
            rejected,
            lost,
            keyless,
            overflowed,
            unsent,
            recovered,
            duplicates,
            reordered,
            unmatched,
            socket_drops,
            link_drops,
            clock_suspect,
            negative,
            refused,
        } = other;
        self.scheduled += scheduled;
        self.on_time += on_time;
        self.late += late;
        self.disturbed += disturbed;
        self.late_by.merge(late_by);
        self.rejected += rejected;
        self.lost += lost;
        self.keyless += keyless;
        self.overflowed += overflowed;
        self.unsent += unsent;
        self.recovered += recovered;
        self.duplicates += duplicates;
        self.reordered += reordered;
        self.unmatched += unmatched;
        self.socket_drops += socket_drops;
        self.link_drops += link_drops;
        self.clock_suspect += clock_suspect;
        self.negative += negative;
        self.add_refusals(refused);
    }

    /// Adds frames that were refused somewhere else.
    pub fn add_refusals(&mut self, refused: &BTreeMap<Refusal, u64>) {
        refused.iter().for_each(|(cause, count)| *self.refused.entry(*cause).or_default() += count);
    }

    /// Leaves out all messages but those that were delivered, if the instrument may be what kept
    /// the others.
    pub fn forget_undelivered(&mut self) {
        (self.scheduled, self.rejected, self.lost, self.unsent) = (self.delivered(), 0, 0, 0);
        (self.keyless, self.overflowed) = (0, 0);
        self.refused.clear();
    }

    /// Whether it accounts for every message.
    pub fn is_balanced(&self) -> bool {
        let parts = [self.on_time, self.late, self.rejected, self.lost, self.unsent];
        parts.into_iter().try_fold(0, u64::checked_add) == Some(self.scheduled)
            && self.disturbed.saturating_add(self.late_by.explained()) <= self.late
            && self.keyless <= self.rejected + self.lost
            && self.overflowed <= self.lost
    }

    /// Whether a clock casts doubt on any of its figures.
    pub fn is_clock_suspect(&self) -> bool {
        self.clock_suspect > 0 || self.negative > 0
    }

    /// Messages that were delivered, in time or not.
    pub fn delivered(&self) -> u64 {
        self.on_time + self.late
    }

    /// Messages that were not delivered within the deadline, for whatever reason.
    pub fn missed(&self) -> u64 {
        self.scheduled - self.on_time
    }

    /// Messages that never arrived, or were refused.
    pub fn undelivered(&self) -> u64 {
        self.scheduled - self.delivered()
    }

    /// Messages that the host's stalls did not make late.
    pub fn left_alone(&self) -> u64 {
        self.scheduled - self.disturbed
    }

    /// Messages that missed the deadline although the host left them alone.
    pub fn missed_when_left_alone(&self) -> u64 {
        self.missed() - self.disturbed
    }

    /// Late messages that neither a stall nor anything in [`LateBy`] explains.
    pub fn unexplained(&self) -> u64 {
        self.late - self.disturbed - self.late_by.explained()
    }
}
