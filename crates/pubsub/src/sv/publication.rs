use triptime_measure::{Identity, Stopwatch};
use triptime_wire::envelope::Label;
use triptime_wire::sv::{self, Asdu, Pdu};

use super::Settings;
use super::streams::{self, CONF_REV, Samples, Streams};
use crate::service::{Direction, Message, Publication};

/// The most that any profile has.
const MOST_ASDUS: usize = 8;

pub(crate) struct Publishing {
    streams: Streams,
    asdus: u32,
    wrap: u32,
    size: Option<usize>,
    cycle: Vec<Samples>,
    /// The current message's wraps and first smpCnt. `None` before the first.
    count: Option<(u32, u16)>,
}

impl Publishing {
    pub(crate) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let Settings { asdus, wrap, size, samples_a_cycle, .. } = *settings;
        let (streams, cycle) =
            (Streams::new(settings, number, direction), streams::cycle(samples_a_cycle));
        Self { streams, asdus, wrap, size, cycle, count: None }
    }

    fn count(&self, message: Message) -> (u32, u16) {
        match (self.count, message) {
            (None, _) => (0, 0),
            (Some(count), Message::Current) => count,
            (Some((wraps, smp_cnt)), Message::Next) => match u32::from(smp_cnt) + self.asdus {
                next if next < self.wrap => (wraps, next as u16),
                _ => (wraps.wrapping_add(1), 0),
            },
        }
    }
}

impl Publication for Publishing {
    fn advance(&mut self, _: &Stopwatch<'_>) {
        self.count = Some(self.count(Message::Next));
    }

    fn echo(&mut self, pdu: &[u8], _: &Stopwatch<'_>) {
        self.count =
            Pdu::decode(pdu).ok().and_then(|mut asdus| streams::count_of(&asdus.next()?.ok()?));
    }

    fn identity(&self, message: Message) -> Identity {
        streams::identity(self.count(message))
    }

    fn frames(&self) -> usize {
        self.streams.sv_ids.len()
    }

    fn label(&self, frame: usize) -> Label {
        self.streams.label(frame)
    }

    fn encode(&self, message: Message, frame: usize, out: &mut Vec<u8>) {
        let ((wraps, first), mut samples) = (self.count(message), [[0; 64]; MOST_ASDUS]);
        let samples = &mut samples[..self.asdus as usize];
        for (samples, count) in samples.iter_mut().zip(usize::from(first)..) {
            *samples = self.cycle[count % self.cycle.len()];
            streams::set_wraps(samples, wraps);
        }
        let asdus = samples.iter().enumerate().map(|(index, samples)| Asdu {
            sv_id: self.streams.sv_ids[frame].as_bytes(),
            dat_set: None,
            smp_cnt: first.wrapping_add(index as u16),
            conf_rev: CONF_REV,
            refr_tm: None,
            smp_synch: 0,
            smp_rate: None,
            samples,
        });
        match self.size {
            Some(size) => sv::encode_padded(out, size, asdus),
            None => sv::encode(out, asdus),
        }
    }
}
