//! Sampled Values' scenario keys, and a cell's values for them.

use triptime_measure::Nanos;
use triptime_plugin::{FromValue, Key, Kind, Objection, Params, Value, variant};
use triptime_wire::envelope::AppId;

use crate::keys::{APPID, MAX_ROUTED_PDU};
use crate::names::{CONF_REV, DAT_SET_REF, Names, SV_ID};

pub(crate) const MAX_STREAMS: usize = 64;

pub(crate) const PROFILE: Key = Key::new(
    "sv_profile",
    Kind::Choice(&["9-2le-50", "9-2le-60", "9-2le-metering-50", "9-2le-metering-60", "61869-9", "61869-9-metering", "61869-9-dc"]),
    "Sets the default rate and the ASDUs in a frame. In this order: 4000 × 1, 4800 × 1, 1600 × 8, 1920 × 8, 2400 × 2, 2400 × 6, 96000 × 1",
)
.or("9-2le-50");
pub(crate) const STREAMS: Key = Key::new(
    "streams",
    Kind::Integer(1, MAX_STREAMS as i64),
    "How many streams sample together. A message is one frame of each, and has arrived when all have",
)
.or("1");
pub(crate) const SIZE: Key = Key::new(
    triptime_plugin::names::SIZE,
    Kind::Integer(24, MAX_ROUTED_PDU as i64),
    "Octets of each PDU before protection, padded with more samples. By default what the profile's take",
);

pub(crate) const ASDUS: Key =
    Key::new("asdus", Kind::Integer(1, 64), "The ASDUs in a frame, in place of the profile's");
pub(crate) const SAMPLE_BYTES: Key = Key::new(
    "sample_bytes",
    Kind::Integer(4, MAX_ROUTED_PDU as i64),
    "Octets of each ASDU's samples, in place of the 64 of 9-2LE",
);
const OPTIONS: Key = Key::new(
    "sv_options",
    Kind::Text,
    "Each ASDU's optional members: any of datSet, refrTm, smpRate, smpMod and gmIdentity",
);

pub(crate) const ASSUMED_FREQUENCY: Key = Key {
    alias: Some(|choice, typed| {
        choice.trim_end_matches(" Hz") == typed.trim_end_matches("hz").trim_end_matches('-')
    }),
    is_assumption: true,
    ..Key::new(
        "assumed_frequency",
        Kind::Choice(&["50 Hz", "60 Hz", "16.7 Hz"]),
        "The network's frequency, for a control block whose SCL file gives samples a period and no frequency. By default 50 Hz",
    )
};

/// Whether each optional member is sent, in the order of `sv_options`.
pub(crate) fn options(params: &Params) -> Result<[bool; 5], Objection> {
    const NAMES: [&str; 5] = ["datset", "refrtm", "smprate", "smpmod", "gmidentity"];
    let typed = params.find::<&str>(&OPTIONS).unwrap_or_default().to_lowercase();
    let given = Vec::from_iter(typed.split([',', ' ']).filter(|word| !word.is_empty()));
    match given.iter().find(|word| !NAMES.contains(word)) {
        Some(stray) => {
            Err(OPTIONS.invalid(format!("an ASDU has no member {stray:?}"), OPTIONS.help))
        }
        None => Ok(NAMES.map(|name| given.contains(&name))),
    }
}

/// `most` is the longest PDU.
pub(crate) fn keys(most: usize) -> Vec<Key> {
    vec![
        PROFILE,
        STREAMS,
        Key { kind: Kind::Integer(24, most as i64), ..SIZE },
        ASDUS,
        SAMPLE_BYTES,
        OPTIONS,
        ASSUMED_FREQUENCY,
        APPID.or("0x7f00"),
        SV_ID,
        DAT_SET_REF,
        CONF_REV,
    ]
}

#[derive(Clone, Copy)]
pub(crate) struct Profile {
    pub(super) frames_a_second: u32,
    pub(super) asdus: u32,
    samples_a_cycle: usize,
}

impl FromValue<'_> for Profile {
    fn from_value(value: &Value) -> Option<Self> {
        let all = [
            (4000, 1, 80),
            (4800, 1, 80),
            (1600, 8, 256),
            (1920, 8, 256),
            (2400, 2, 96),
            (2400, 6, 288),
            (96_000, 1, 1920),
        ];
        let (frames_a_second, asdus, samples_a_cycle) = variant(&PROFILE, &all, value)?;
        Some(Self { frames_a_second, asdus, samples_a_cycle })
    }
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(crate) names: Names,
    pub(super) sample_bytes: usize,
    pub(super) options: [bool; 5],
    pub(super) appid: AppId,
    pub(super) simulation: bool,
    pub(crate) streams: usize,
    pub(super) asdus: u32,
    pub(super) samples_a_cycle: usize,
    /// The first value that smpCnt does not reach. A multiple of `asdus`.
    pub(super) wrap: u32,
    /// After this much silence, a count that seems to go back may have gone round.
    pub(super) half_wrap: Nanos,
    /// If it is padded.
    pub(super) size: Option<usize>,
}

impl Settings {
    /// Other merging units.
    pub(crate) fn background(streams: usize, simulation: bool) -> Self {
        let profile = Profile { frames_a_second: 4000, asdus: 1, samples_a_cycle: 80 };
        Self::new(profile, Some(profile.frames_a_second.into()), streams, simulation)
    }

    /// Without a `rate`, frames go as fast as they can.
    pub(super) fn new(
        Profile { frames_a_second, asdus, samples_a_cycle }: Profile,
        rate: Option<f64>,
        streams: usize,
        simulation: bool,
    ) -> Self {
        const FASTEST: f64 = 600_000.0;
        let rate = rate.unwrap_or(FASTEST);
        // A slower stream than any merging unit sends would wrap within a few frames.
        let mut frames = if rate < 1000.0 { frames_a_second } else { rate as u32 };
        while frames * asdus > 1 << 16 {
            frames /= 10;
        }
        let half_wrap = Nanos((f64::from(frames) / 2.0 / rate * 1e9) as u64);
        Self {
            names: Names::default(),
            sample_bytes: 64,
            options: [false; 5],
            appid: AppId(0x7e00),
            simulation,
            streams,
            asdus,
            samples_a_cycle,
            wrap: frames * asdus,
            half_wrap,
            size: None,
        }
    }
}
