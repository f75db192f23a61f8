//! What is fixed about a cell's streams, and what their samples hold.

use std::f64::consts::{SQRT_2, TAU};

use triptime_measure::Identity;
use triptime_wire::envelope::{AppId, Label, Service};
use triptime_wire::sv::Asdu;

use super::Settings;
use crate::service::Direction;

/// Four currents and four voltages, each a value and a quality.
type Samples = [u8; 64];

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
    pub(super) sv_ids: Vec<Vec<u8>>,
    pub(super) conf_rev: u32,
    /// Where in the samples. Fewer than those of 9-2LE begin with it.
    wraps_at: usize,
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
            sv_ids: (0..count)
                .map(|index| {
                    settings
                        .names
                        .of(direction, index)
                        .unwrap_or(format!("TTMU{number:04x}{:02x}", named_from + index).into())
                })
                .collect(),
            conf_rev: settings.names.conf_rev,
            wraps_at: if settings.sample_bytes < size_of::<Samples>() {
                0
            } else {
                4 * SampleCount::WRAPS_WORD
            },
        }
    }

    pub(super) fn label(&self, index: usize) -> Label {
        Label { appid: AppId(self.first.appid.0 + index as u16), ..self.first }
    }

    pub(super) fn set_wraps(&self, samples: &mut [u8], wraps: u32) {
        samples[self.wraps_at..][..4].copy_from_slice(&wraps.to_be_bytes());
    }

    /// The wraps, and smpCnt.
    pub(super) fn count_of(&self, asdu: &Asdu<'_>) -> Option<(u32, u16)> {
        Some((u32::from_be_bytes(*asdu.samples.get(self.wraps_at..)?.first_chunk()?), asdu.smp_cnt))
    }

    pub(super) fn index_of(&self, appid: AppId) -> Option<usize> {
        appid
            .0
            .checked_sub(self.first.appid.0)
            .map(usize::from)
            .filter(|&index| index < self.sv_ids.len())
    }
}

/// One cycle of a balanced 400 A at 110 kV, in the units of 9-2LE: 1 mA and 10 mV. Each set is cut or
/// repeated to `length`.
pub(super) fn cycle(samples: usize, length: usize) -> Vec<Vec<u8>> {
    let at = |sample: usize| {
        let mut octets: Samples = [0; 64];
        for (channel, place) in
            octets.chunks_mut(8).enumerate().filter(|(channel, _)| channel % 4 < 3)
        {
            let effective = if channel < 4 { 400e3 } else { 110e5 / 3f64.sqrt() };
            let turns = sample as f64 / samples as f64 - (channel % 4) as f64 / 3.0;
            place[..4].copy_from_slice(
                &((effective * SQRT_2 * (turns * TAU).sin()) as i32).to_be_bytes(),
            );
        }
        octets.into_iter().cycle().take(length).collect()
    };
    (0..samples).map(at).collect()
}

pub(super) fn identity((wraps, smp_cnt): (u32, u16)) -> Identity {
    SampleCount { wraps, smp_cnt }.into()
}
