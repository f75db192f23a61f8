//! Sequence numbers and the anti-replay window (RFC 4303, 3.3.3, 3.4.3 and appendix A).

use triptime_plugin::{Error, Result};

/// How far behind the highest number a packet may be.
pub(crate) const WINDOW: u64 = u128::BITS as u64;

/// A sender's counter, or a receiver's window.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sequence {
    is_extended: bool,
    pub(super) highest: u64,
    /// Bit n is set if `highest - n` has been accepted.
    seen: u128,
}

impl Sequence {
    pub(super) fn new(is_extended: bool) -> Self {
        // No packet has the number 0.
        Self { is_extended, highest: 0, seen: 1 }
    }

    /// The number to send next. It never cycles, since that would repeat a nonce.
    pub(super) fn next(&mut self) -> Result<u64> {
        if !self.is_extended && self.highest >= u32::MAX.into() {
            return Err(Error::Unsupported(
                "the tunnel has used up its sequence numbers; add -esn, or `rekey_every`".into(),
            ));
        }
        self.highest += 1;
        Ok(self.highest)
    }

    /// The half of `number` that is authenticated and not sent; nothing unless it is extended.
    pub(super) fn unsent<'a>(&self, number: &'a [u8; 8]) -> &'a [u8] {
        &number[..if self.is_extended { 4 } else { 0 }]
    }

    /// The whole number of a packet that bears `low`, unless that is a replay.
    pub(super) fn admit(&self, low: u32) -> Option<u64> {
        // An extended number is the first from the window's lower edge on that ends in `low`.
        let edge = self.highest.saturating_sub(WINDOW - 1);
        let number = if self.is_extended {
            edge + u64::from(low.wrapping_sub(edge as u32))
        } else {
            low.into()
        };
        let is_old = self
            .highest
            .checked_sub(number)
            .is_some_and(|behind| behind >= WINDOW || self.seen >> behind & 1 == 1);
        (!is_old).then_some(number)
    }

    /// Only once the packet is known to be authentic.
    pub(super) fn accept(&mut self, number: u64) {
        let ahead = number.saturating_sub(self.highest);
        self.highest += ahead;
        self.seen =
            if ahead < WINDOW { self.seen << ahead } else { 0 } | 1 << (self.highest - number);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_plain_counter_stops_before_it_cycles_and_an_extended_one_carries() {
        let [mut plain, mut extended] = [false, true].map(|is_extended| Sequence {
            highest: u64::from(u32::MAX) - 1,
            ..Sequence::new(is_extended)
        });
        assert!(plain.next().is_ok() && plain.next().is_err());
        assert_eq!([(); 2].map(|()| extended.next().unwrap()), [(1 << 32) - 1, 1 << 32]);
    }

    proptest! {
        #![proptest_config(triptime_testkit::seeded())]

        #[test]
        fn each_number_in_the_window_is_admitted_once(is_extended: bool, steps in prop::collection::vec(-150..60i64, 1..300)) {
            // The extended run crosses 2^32.
            let start = if is_extended { (1 << 32) - 300 } else { 1000 };
            let (mut window, mut seen) = (Sequence::new(is_extended), HashSet::from([start]));
            window.accept(start);
            for step in steps {
                let number = window.highest.saturating_add_signed(step);
                let is_new = step > -(WINDOW as i64) && seen.insert(number);
                // A number from before the window is taken for one far ahead, and then fails its ICV.
                prop_assert_eq!(window.admit(number as u32) == Some(number), is_new);
                if is_new {
                    window.accept(number);
                }
            }
        }
    }
}
