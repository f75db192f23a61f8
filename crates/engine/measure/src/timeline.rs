//! When within a block messages were lost, or deliveries paused.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Nanos;

/// Past this many slots, each two become one.
const MOST_SLOTS: usize = 1 << 13;

/// The worst of a stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Disturbance {
    /// The longest time between two deliveries.
    pub gap: Nanos,
    /// Messages that were not delivered.
    pub lost: u64,
}

impl Disturbance {
    fn and(self, other: &Self) -> Self {
        Self { gap: self.gap.max(other.gap), lost: self.lost + other.lost }
    }
}

/// Disturbances by the time that messages were sent, counted from the first. It is as fine as its
/// fixed memory allows, and at best a millisecond.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    doublings: u32,
    slots: Vec<Disturbance>,
}

impl Timeline {
    pub(crate) fn add(&mut self, sent: Nanos, disturbance: Disturbance) {
        while self.slot(sent) >= MOST_SLOTS {
            self.slots = self
                .slots
                .chunks(2)
                .map(|pair| pair.iter().fold(Disturbance::default(), Disturbance::and))
                .collect();
            self.doublings += 1;
        }
        let slot = self.slot(sent);
        self.slots.resize(self.slots.len().max(slot + 1), Disturbance::default());
        self.slots[slot] = self.slots[slot].and(&disturbance);
    }

    /// Of the messages sent within `stretch`. Stretches that adjoin count nothing twice.
    pub fn during(&self, stretch: Range<Nanos>) -> Disturbance {
        let slots = self.slots.iter().take(self.slot(stretch.end)).skip(self.slot(stretch.start));
        slots.fold(Disturbance::default(), Disturbance::and)
    }

    fn slot(&self, time: Nanos) -> usize {
        ((time.0 / Nanos::millis(1).0) >> self.doublings) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_block_keeps_every_loss_and_its_worst_gap_near_their_time() {
        let mut timeline = Timeline::default();
        for second in 0..1000 {
            timeline.add(
                Nanos::millis(second * 1000 + 500),
                Disturbance { gap: Nanos(second), lost: 1 },
            );
        }
        assert_eq!(
            timeline.during(Nanos::seconds(10)..Nanos::seconds(20)),
            Disturbance { gap: Nanos(19), lost: 10 }
        );
        assert_eq!(timeline.during(Nanos(0)..Nanos::MAX).lost, 1000);
        assert!(timeline.slots.len() <= MOST_SLOTS);
    }
}
