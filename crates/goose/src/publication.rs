//! The sending half of a stream: state changes and retransmissions in, frames out.

use std::mem;
use std::time::Duration;

use anyhow::Result;
use triptime_crypto::Protector;
use triptime_measure::{Nanos, Stopwatch};
use triptime_transport::Challenge;
use triptime_wire::ethernet::{Header, MAX_FRAME};
use triptime_wire::extension;
use triptime_wire::goose::{Counter, Pdu};
use triptime_wire::time::UtcTime;

use crate::settings::Settings;
use crate::stream::{Content, State, Stream, layout};
use crate::{PROTECT, data_set};

pub(crate) struct Publication {
    framer: Framer,
    protector: Option<Protector>,
    min_time: Nanos,
    max_time: Nanos,
    state: State,
    /// The gap that follows the last frame.
    gap: Nanos,
    next_repeat: Option<Nanos>,
    frame: Vec<u8>,
    /// The last frame of the state before this one.
    earlier: Vec<u8>,
    pub(crate) retransmissions: u64,
}

impl Publication {
    pub(crate) fn new(
        settings: &Settings,
        stream: Stream,
        header: Header,
        protector: Option<Protector>,
    ) -> Self {
        let t = UtcTime::new(Duration::ZERO, 0);
        Self {
            framer: Framer { stream, header, content: settings.content.clone(), key_since: None },
            protector,
            min_time: settings.min_time,
            max_time: settings.max_time,
            state: State { t, st_num: Counter(0), sq_num: Counter(0), time_allowed_to_live: 0 },
            gap: settings.min_time,
            next_repeat: None,
            frame: Vec::with_capacity(MAX_FRAME),
            earlier: Vec::with_capacity(MAX_FRAME),
            retransmissions: 0,
        }
    }

    /// The same for a reflector, whose values are those it last received.
    pub(crate) fn copying(mut self) -> Self {
        self.framer.content = Content::Copied(Vec::with_capacity(MAX_FRAME), 0);
        self
    }

    pub(crate) fn st_num(&self) -> Counter {
        self.state.st_num
    }

    /// The frame that was made last.
    pub(crate) fn frame(&self) -> &[u8] {
        &self.frame
    }

    /// Changes a value, and makes the first frame of the new state.
    pub(crate) fn change(&mut self, watch: &mut Stopwatch<'_>) -> Result<&[u8]> {
        if let Content::Values(values) | Content::Padded(values, _) = &mut self.framer.content {
            data_set::change(values);
        }
        self.begin(self.state.st_num.next(), watch)
    }

    /// Makes the first frame of a state that repeats `ping`. It takes the ping's stNum too, so that
    /// the publisher can pair the two even after a loss.
    pub(crate) fn echo(&mut self, ping: &Pdu<'_>, watch: &mut Stopwatch<'_>) -> Result<&[u8]> {
        if let Content::Copied(octets, entries) = &mut self.framer.content {
            ping.all_data.clone_into(octets);
            *entries = ping.fields.num_dat_set_entries;
        }
        self.begin(ping.fields.st_num, watch)
    }

    pub(crate) fn next_repeat(&self) -> Option<Nanos> {
        self.next_repeat
    }

    /// Makes a retransmission, if one is due. The gaps double from MinTime up to MaxTime.
    pub(crate) fn repeat(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<&[u8]>> {
        if self.next_repeat.is_none_or(|due| watch.last() < due) {
            return Ok(None);
        }
        self.state.sq_num = self.state.sq_num.next();
        self.retransmissions += 1;
        self.emit((self.gap + self.gap).min(self.max_time), watch).map(Some)
    }

    /// Stops retransmitting until the next state.
    pub(crate) fn fall_silent(&mut self) {
        self.next_repeat = None;
    }

    /// A frame that a subscriber must refuse. The stream's own state does not move, so the next
    /// genuine frame has a forgery's stNum and shows that the forgery left no mark.
    pub(crate) fn forge(
        &mut self,
        challenge: Challenge,
        impostor: Option<&mut Protector>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Vec<u8>> {
        let state = State { st_num: self.state.st_num.next(), sq_num: Counter(0), ..self.state };
        let protector = match challenge {
            Challenge::Replayed => return Ok(self.earlier.clone()),
            Challenge::Altered => self.protector.as_mut(),
            Challenge::WrongKey => impostor,
            Challenge::Unsigned => None,
        };
        let mut frame = Vec::new();
        let pdu_end = self.framer.write(&mut frame, state, protector, watch)?;
        if challenge == Challenge::Altered {
            frame[pdu_end - 1] ^= 1;
        }
        Ok(frame)
    }

    fn begin(&mut self, st_num: Counter, watch: &mut Stopwatch<'_>) -> Result<&[u8]> {
        let t = UtcTime::new(watch.wall(), UtcTime::ACCURACY_UNSTATED);
        self.state = State { t, st_num, sq_num: Counter(0), ..self.state };
        mem::swap(&mut self.frame, &mut self.earlier);
        self.emit(self.min_time, watch)
    }

    fn emit(&mut self, gap: Nanos, watch: &mut Stopwatch<'_>) -> Result<&[u8]> {
        // By custom, a frame promises its successor within twice the gap.
        self.state.time_allowed_to_live = (2 * gap.0).div_ceil(Nanos::millis(1).0) as u32;
        self.framer.write(&mut self.frame, self.state, self.protector.as_mut(), watch)?;
        watch.hand_over();
        (self.gap, self.next_repeat) = (gap, Some(watch.last() + gap));
        Ok(&self.frame)
    }

    #[cfg(test)]
    pub(crate) fn set_counters(&mut self, st_num: u32, sq_num: u32) {
        (self.state.st_num, self.state.sq_num) = (Counter(st_num), Counter(sq_num));
    }
}

struct Framer {
    stream: Stream,
    header: Header,
    content: Content,
    /// When the key was first used, in Unix seconds.
    key_since: Option<u32>,
}

impl Framer {
    /// Encodes and protects a frame, and returns where its PDU ends.
    fn write(
        &mut self,
        frame: &mut Vec<u8>,
        state: State,
        protector: Option<&mut Protector>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<usize> {
        let body_start = self.stream.encode(frame, self.header, state, &self.content);
        let pdu_end = frame.len();
        watch.enter(PROTECT);
        if let Some(protector) = protector {
            let key_since = *self.key_since.get_or_insert(state.t.since_epoch().as_secs() as u32);
            let (iv, protection) = (protector.next_iv(), *protector.protection());
            let layout = layout(&protection, key_since, iv.as_ref());
            let (covered, tag) =
                extension::append(frame, body_start, &layout, protection.tag_len());
            protector.protect(covered, &iv, tag)?;
        }
        Ok(pdu_end)
    }
}
