//! PRP and HSR (IEC 62439-3) send each frame twice. A stream counts the first copy, as a node does,
//! and notes what each LAN lost.

use std::collections::{BTreeMap, VecDeque};
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Serialize;

/// A node forgets a frame after 400 ms. A capture may hold one LAN's frames back for longer.
const LONGEST_LAG: Duration = Duration::from_secs(2);
const MOST_UNPAIRED: usize = 8192;

/// How a network is made redundant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum RedundancyProtocol {
    /// The Parallel Redundancy Protocol: two LANs.
    Prp,
    /// High-availability Seamless Redundancy: both ways round a ring.
    Hsr,
}

/// One of PRP's two LANs, or one of the two ways round an HSR ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Lan {
    /// From the sender's port A.
    A,
    /// From the sender's port B.
    B,
}

impl Lan {
    fn other(self) -> Self {
        if self == Self::A { Self::B } else { Self::A }
    }
}

/// How a stream fared on a redundant network.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Redundancy {
    /// Which kind of network it is.
    pub protocol: RedundancyProtocol,
    /// The stream's frames on each LAN.
    pub frames: BTreeMap<Lan, u64>,
    /// The frames that each LAN lost and the other delivered. It is empty if the capture has only one LAN.
    pub lost: BTreeMap<Lan, u64>,
}

/// A frame's PRP trailer or HSR tag.
#[derive(Clone, Copy)]
pub(crate) struct Mark {
    protocol: RedundancyProtocol,
    pub(crate) lan: Lan,
    sequence: u16,
}

impl Mark {
    /// Reads the tag at the start of `body`, if it is HSR's.
    pub(crate) fn of_hsr_tag(body: &[u8]) -> Option<Self> {
        let [0x89, 0x2f, path, _, high, low] = *body.first_chunk()? else { return None };
        let lan = if path & 0x10 == 0 { Lan::A } else { Lan::B };
        Some(Self {
            protocol: RedundancyProtocol::Hsr,
            lan,
            sequence: u16::from_be_bytes([high, low]),
        })
    }

    /// Reads the trailer of all that follows an Ethertype. One whose size is wrong is no trailer.
    pub(crate) fn of_prp_trailer(payload: &[u8]) -> Option<Self> {
        let [high, low, lan_and_size, size, 0x88, 0xfb] = *payload.last_chunk()? else {
            return None;
        };
        let lan = match lan_and_size >> 4 {
            0xa => Lan::A,
            0xb => Lan::B,
            _ => return None,
        };
        let size = usize::from(u16::from_be_bytes([lan_and_size & 0x0f, size]));
        let sequence = u16::from_be_bytes([high, low]);
        (size == payload.len()).then_some(Self { protocol: RedundancyProtocol::Prp, lan, sequence })
    }
}

/// What a frame is to its stream.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    /// It is the first copy or the only one. If it comes late, the network has reordered it.
    First,
    /// It is the first copy, and is in order on its own LAN. If it comes late, the faster LAN lost it.
    FirstInOrder,
    SecondCopy,
}

/// When the capture ran, and on which LANs.
#[derive(Default)]
pub(crate) struct Coverage {
    times: Option<RangeInclusive<Duration>>,
    has_lan: [bool; 2],
}

impl Coverage {
    pub(crate) fn note_time(&mut self, time: Duration) {
        let (start, end) = self.times.take().map_or((time, time), RangeInclusive::into_inner);
        self.times = Some(start.min(time)..=end.max(time));
    }

    pub(crate) fn note_lan(&mut self, lan: Lan) {
        self.has_lan[lan as usize] = true;
    }
}

/// Pairs the two copies of each of a stream's frames.
pub(crate) struct Pairing {
    protocol: RedundancyProtocol,
    lans: [LanState; 2],
}

#[derive(Default)]
struct LanState {
    frames: u64,
    last_sequence: Option<u16>,
    /// Its frames whose other copy has not come, each with its sequence number and time.
    unpaired: VecDeque<(u16, Duration)>,
    /// The times of the earliest of those that were given up, and the number of the rest.
    given_up_early: Vec<Duration>,
    given_up_later: u64,
    first_time: Option<Duration>,
    /// The longest that it was behind the other LAN.
    longest_lag: Duration,
}

impl LanState {
    fn give_up_oldest(&mut self) {
        let Some((_, time)) = self.unpaired.pop_front() else { return };
        let is_early = time.abs_diff(*self.first_time.get_or_insert(time)) < LONGEST_LAG;
        if is_early && self.given_up_early.len() < MOST_UNPAIRED {
            self.given_up_early.push(time);
        } else {
            self.given_up_later += 1;
        }
    }
}

impl Pairing {
    pub(crate) fn new(mark: Mark) -> Self {
        Self { protocol: mark.protocol, lans: Default::default() }
    }

    pub(crate) fn admit(&mut self, Mark { lan, sequence, .. }: Mark, time: Duration) -> Arrival {
        let [own, other] =
            self.lans.get_disjoint_mut([lan as usize, lan.other() as usize]).expect("two LANs");
        for state in [&mut *own, &mut *other] {
            let is_old = |&(_, seen): &(u16, Duration)| time.abs_diff(seen) > LONGEST_LAG;
            while state.unpaired.len() >= MOST_UNPAIRED
                || state.unpaired.front().is_some_and(is_old)
            {
                state.give_up_oldest();
            }
        }
        own.frames += 1;
        let last_sequence = own.last_sequence.replace(sequence);
        let first_copy = other.unpaired.iter().rposition(|&(unpaired, _)| unpaired == sequence);
        if let Some((_, first_time)) = first_copy.and_then(|place| other.unpaired.remove(place)) {
            own.longest_lag = own.longest_lag.max(time.saturating_sub(first_time));
            other.longest_lag = other.longest_lag.max(first_time.saturating_sub(time));
            return Arrival::SecondCopy;
        }
        own.unpaired.push_back((sequence, time));
        let is_in_order =
            last_sequence.is_none_or(|last| sequence.wrapping_sub(last).cast_signed() > 0);
        if is_in_order { Arrival::FirstInOrder } else { Arrival::First }
    }

    /// Adds its counts to a stream's. An association has a pairing for each direction.
    pub(crate) fn add_to(self, redundancy: &mut Option<Redundancy>, coverage: &Coverage) {
        let (frames, lost) = (BTreeMap::new(), BTreeMap::new());
        let redundancy =
            redundancy.get_or_insert(Redundancy { protocol: self.protocol, frames, lost });
        for lan in [Lan::A, Lan::B] {
            let (own, other) = (&self.lans[lan as usize], &self.lans[lan.other() as usize]);
            *redundancy.frames.entry(lan).or_default() += own.frames;
            let Some(times) = coverage.times.as_ref().filter(|_| coverage.has_lan == [true; 2])
            else {
                continue;
            };
            // A copy that was due before the capture began, or after it ended, is not lost.
            let was_due_in_capture = |seen: &Duration| {
                times.contains(&seen.saturating_sub(other.longest_lag))
                    && times.contains(&seen.saturating_add(own.longest_lag))
            };
            let unpaired = other
                .unpaired
                .iter()
                .map(|&(_, seen)| seen)
                .chain(other.given_up_early.iter().copied());
            *redundancy.lost.entry(lan).or_default() +=
                other.given_up_later + unpaired.filter(was_due_in_capture).count() as u64;
        }
    }
}
