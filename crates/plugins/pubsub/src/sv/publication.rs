use std::cell::RefCell;

use triptime_measure::{Identity, Stopwatch};
use triptime_wire::ber::Writer;
use triptime_wire::envelope::Label;
use triptime_wire::sv::{self, Asdu, Pdu};
use triptime_wire::time::UtcTime;

use super::Settings;
use super::streams::{self, SampleCount, Streams};
use crate::service::{Direction, Message, Publication};

pub(crate) struct Publishing {
    streams: Streams,
    asdus: u32,
    wrap: u32,
    size: Option<usize>,
    cycle: Vec<Vec<u8>>,
    /// A frame's samples, while it is being encoded.
    samples: RefCell<Vec<u8>>,
    dat_set: Option<String>,
    refr_tm: Option<UtcTime>,
    smp_rate: Option<u16>,
    trailer: Vec<u8>,
    /// The current message's wraps and first smpCnt. `None` before the first.
    count: Option<(u32, u16)>,
}

impl Publishing {
    pub(crate) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let Settings { asdus, wrap, size, samples_a_cycle, sample_bytes, options, .. } = *settings;
        let ([has_dat_set, has_time, has_rate, has_mode, has_clock], mut trailer) =
            (options, Vec::new());
        // With a mode, the rate is for each second.
        has_mode.then(|| trailer.element(sv::SMP_MOD, &[0, 1]));
        has_clock.then(|| trailer.element(sv::GM_IDENTITY, &[0; 8]));
        Self {
            streams: Streams::new(settings, number, direction),
            asdus,
            wrap,
            size,
            cycle: streams::cycle(samples_a_cycle, sample_bytes),
            samples: vec![0; asdus as usize * sample_bytes].into(),
            dat_set: has_dat_set
                .then(|| settings.names.data_set.clone().unwrap_or("TT/LLN0$Samples".into())),
            refr_tm: has_time.then(|| UtcTime::new(Default::default(), 0)),
            smp_rate: has_rate.then_some(if has_mode {
                wrap as u16
            } else {
                samples_a_cycle as u16
            }),
            trailer,
            count: None,
        }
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
    fn advance(&mut self, watch: &Stopwatch<'_>) {
        self.refr_tm = self.refr_tm.map(|_| UtcTime::new(watch.wall(), UtcTime::ACCURACY_UNSTATED));
        self.count = Some(self.count(Message::Next));
    }

    fn echo(&mut self, pdu: &[u8], _: &Stopwatch<'_>) {
        self.count =
            Pdu::decode(pdu).ok().and_then(|mut asdus| self.streams.count_of(&asdus.next()?.ok()?));
    }

    fn continue_from(&mut self, last: Identity) {
        let SampleCount { wraps, smp_cnt } = last.into();
        self.count = Some((wraps, smp_cnt));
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
        let ((wraps, first), mut samples, length) =
            (self.count(message), self.samples.borrow_mut(), self.cycle[0].len());
        for (samples, count) in samples.chunks_exact_mut(length).zip(usize::from(first)..) {
            samples.copy_from_slice(&self.cycle[count % self.cycle.len()]);
            self.streams.set_wraps(samples, wraps);
        }
        let asdus = samples.chunks_exact(length).enumerate().map(|(index, samples)| Asdu {
            sv_id: &self.streams.sv_ids[frame],
            dat_set: self.dat_set.as_ref().map(String::as_bytes),
            smp_cnt: first.wrapping_add(index as u16),
            conf_rev: self.streams.conf_rev,
            refr_tm: self.refr_tm,
            smp_synch: 0,
            smp_rate: self.smp_rate,
            samples,
            trailer: &self.trailer,
        });
        match self.size {
            Some(size) => sv::encode_padded(out, size, asdus),
            None => sv::encode(out, asdus),
        }
    }
}
