use std::hint::black_box;

use triptime_measure::{Heard, Identity, Instant, Nanos, Refusal, Stopwatch};
use triptime_wire::envelope::{AppId, Label, Service};
use triptime_wire::sv::Pdu;

use super::Settings;
use super::streams::{self, Streams};
use crate::service::{Direction, Subscription};

pub(crate) struct Subscribing {
    streams: Streams,
    asdus: u32,
    wrap: u32,
    half_wrap: Nanos,
    /// For each stream: its last accepted smpCnt, and when that came.
    last: Vec<Option<(u16, Instant)>>,
    /// The message that is arriving, and how many of its frames have.
    arriving: (Identity, usize),
}

impl Subscribing {
    pub(crate) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let (&Settings { asdus, wrap, half_wrap, .. }, streams) =
            (settings, Streams::new(settings, number, direction));
        Self {
            last: vec![None; streams.sv_ids.len()],
            streams,
            asdus,
            wrap,
            half_wrap,
            arriving: (Identity(0), 0),
        }
    }

    /// Reads every value of every ASDU, and returns the first one's count.
    fn decode(&self, stream: usize, pdu: &[u8]) -> Result<(u32, u16), Refusal> {
        let (mut first, mut asdus) = (None, 0);
        for asdu in Pdu::decode(pdu).map_err(|_| Refusal::Malformed)? {
            let asdu = asdu.map_err(|_| Refusal::Malformed)?;
            let count =
                self.streams.count_of(&asdu).filter(|_| u32::from(asdu.smp_cnt) < self.wrap);
            if asdu.sv_id != self.streams.sv_ids[stream]
                || asdu.conf_rev != self.streams.conf_rev
                || count.is_none()
            {
                return Err(Refusal::Mismatch);
            }
            black_box(
                asdu.samples
                    .as_chunks()
                    .0
                    .iter()
                    .fold(0, |all, word| all ^ i32::from_be_bytes(*word)),
            );
            (first, asdus) = (first.or(count), asdus + 1);
        }
        first.filter(|_| asdus == self.asdus).ok_or(Refusal::Mismatch)
    }

    /// The replay check, on smpCnt alone as a relay's is.
    fn judge(&mut self, stream: usize, smp_cnt: u16, now: Instant) -> Result<(), Refusal> {
        if let Some((last, _)) = self.last[stream].filter(|&(_, at)| now < at + self.half_wrap) {
            match (u32::from(smp_cnt) + self.wrap - u32::from(last)) % self.wrap {
                0 => return Err(Refusal::Duplicate),
                ahead if ahead > self.wrap / 2 => return Err(Refusal::Stale),
                _ => {}
            }
        }
        self.last[stream] = Some((smp_cnt, now));
        Ok(())
    }
}

impl Subscription for Subscribing {
    fn covers(&self, service: Service, appid: AppId) -> bool {
        service == Service::Sv && self.streams.index_of(appid).is_some()
    }

    fn accept(
        &mut self,
        label: Label,
        pdu: &[u8],
        watch: &Stopwatch<'_>,
    ) -> Result<Option<Heard>, Refusal> {
        let stream =
            self.streams.index_of(label.appid).filter(|&index| self.streams.label(index) == label);
        let stream = stream.ok_or(Refusal::Mismatch)?;
        let count = self.decode(stream, pdu)?;
        self.judge(stream, count.1, watch.last())?;

        let identity = streams::identity(count);
        self.arriving =
            (identity, if self.arriving.0 == identity { self.arriving.1 + 1 } else { 1 });
        let is_whole = self.arriving.1 == self.last.len();
        Ok(Some(if is_whole {
            Heard::Delivered { identity, recovered: false }
        } else {
            Heard::Part { is_first: self.arriving.1 == 1 }
        }))
    }

    fn claim(&self, pdu: &[u8]) -> Option<Identity> {
        self.streams.count_of(&Pdu::decode(pdu).ok()?.next()?.ok()?).map(streams::identity)
    }
}
