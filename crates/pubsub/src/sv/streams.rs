//! What is fixed about a cell's streams, and what their samples hold.

use std::f64::consts::{SQRT_2, TAU};

use triptime_measure::Identity;
use triptime_wire::envelope::{AppId, Label, Service};
use triptime_wire::sv::Asdu;

use super::Settings;
use crate::service::Direction;

pub(super) const CONF_REV: u32 = 1;

/// Four currents and four voltages, each a value and a quality.
pub(super) type Samples = [u8; 64];
const WRAPS_AT: usize = 4 * SampleCount::WRAPS_WORD;

/// Which samples a message begins with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleCount {
    /// How often smpCnt has wrapped, so that a frame which is a second late is not taken for one
    /// that is on time.
    pub wraps: u32,
    /// smpCnt.
    pub smp_cnt: u16,
}

impl SampleCount {
    /// Which 32-bit word of the samples holds the wraps: the neutral voltage's value.
    pub const WRAPS_WORD: usize = 14;
}

impl From<SampleCount> for Identity {
    fn from(SampleCount { wraps, smp_cnt }: SampleCount) -> Self {
        Self(u64::from(wraps) << 16 | u64::from(smp_cnt))
    }
}

impl From<Identity> for SampleCount {
    fn from(Identity(both): Identity) -> Self {
        Self { wraps: (both >> 16) as u32, smp_cnt: both as u16 }
    }
}

/// Control blocks, as both ends know them.
pub(super) struct Streams {
    first: Label,
    pub(super) sv_ids: Vec<String>,
}

impl Streams {
    /// A reflector answers all streams with one.
    pub(super) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let (offset, named_from, count) = match direction {
            Direction::Out => (0, 0, settings.streams),
            Direction::Back(reflector) => (settings.streams + reflector, 0x40 + reflector, 1),
            Direction::Background => (0, 0x80, settings.streams),
        };
        let appid = AppId(settings.appid.0 + offset as u16);
        Self {
            first: Label { service: Service::Sv, appid, simulation: settings.simulation },
            sv_ids: (named_from..)
                .take(count)
                .map(|index| format!("TTMU{number:04x}{index:02x}"))
                .collect(),
        }
    }

    pub(super) fn label(&self, index: usize) -> Label {
        Label { appid: AppId(self.first.appid.0 + index as u16), ..self.first }
    }

    pub(super) fn index_of(&self, appid: AppId) -> Option<usize> {
        appid
            .0
            .checked_sub(self.first.appid.0)
            .map(usize::from)
            .filter(|&index| index < self.sv_ids.len())
    }
}

/// One cycle of a balanced 400 A at 110 kV, in the units of 9-2LE: 1 mA and 10 mV.
pub(super) fn cycle(samples: usize) -> Vec<Samples> {
    let at = |sample: usize| {
        let mut octets = [0; 64];
        for (channel, place) in
            octets.chunks_mut(8).enumerate().filter(|(channel, _)| channel % 4 < 3)
        {
            let effective = if channel < 4 { 400e3 } else { 110e5 / 3f64.sqrt() };
            let turns = sample as f64 / samples as f64 - (channel % 4) as f64 / 3.0;
            place[..4].copy_from_slice(
                &((effective * SQRT_2 * (turns * TAU).sin()) as i32).to_be_bytes(),
            );
        }
        octets
    };
    (0..samples).map(at).collect()
}

pub(super) fn set_wraps(samples: &mut Samples, wraps: u32) {
    samples[WRAPS_AT..][..4].copy_from_slice(&wraps.to_be_bytes());
}

/// The wraps, and smpCnt.
pub(super) fn count_of(asdu: &Asdu<'_>) -> Option<(u32, u16)> {
    Some((u32::from_be_bytes(*asdu.samples.get(WRAPS_AT..)?.first_chunk()?), asdu.smp_cnt))
}

pub(super) fn identity((wraps, smp_cnt): (u32, u16)) -> Identity {
    SampleCount { wraps, smp_cnt }.into()
}
