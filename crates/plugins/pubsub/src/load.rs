//! How much other traffic a cell has.

use anyhow::Result;
use triptime_measure::Nanos;
use triptime_plugin::{Key, Kind, Objection, Params};

use crate::content::Content;
use crate::keys::SIMULATION;
use crate::service::{Direction, Publication};
use crate::{goose, sv};

const RATE: Kind = Kind::Rate(0.0, 1e6);

const GOOSE: Key = Key::new(
    "background_goose",
    RATE,
    "Events a second of another GOOSE stream that the subscriber takes, at random times",
)
.or("0");

const SV: Key = Key::new(
    "background_sv",
    Kind::Integer(0, sv::MAX_STREAMS as i64),
    "How many 9-2LE streams of 4000 frames a second it takes as well",
)
.or("0");

const BAD_TAGS: Key = Key::new("background_bad_tags", RATE, "Forgeries of the measured stream a second, at random times. The control gets as many frames, and discards them").or("0");

pub(crate) const KEYS: [Key; 3] = [GOOSE, SV, BAD_TAGS];

/// Just over 4000 a second, so that the streams drift through every phase of the measured one.
pub(crate) const SV_PERIOD: Nanos = Nanos(248_467);

/// A cell's values for the keys.
pub(crate) struct Load {
    pub(crate) goose: f64,
    pub(crate) sv: usize,
    pub(crate) bad_tags: f64,
    simulation: bool,
}

impl Load {
    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        Ok(Self {
            goose: params.get(&GOOSE)?,
            sv: params.get(&SV)?,
            bad_tags: params.get(&BAD_TAGS)?,
            simulation: params.get(&SIMULATION)?,
        })
    }

    pub(crate) fn is_none(&self) -> bool {
        self.goose == 0.0 && self.sv == 0 && self.bad_tags == 0.0
    }

    pub(crate) fn has_forgeries(&self) -> bool {
        self.bad_tags > 0.0
    }

    /// Each kind of frame that it has, and how many a second. Forgeries have no content of their own.
    pub(crate) fn rates(&self) -> impl Iterator<Item = (Option<Content>, f64)> {
        let [goose, sv] = self.contents();
        let sv_frames = self.sv as f64 * 1e9 / SV_PERIOD.0 as f64;
        let all = [(Some(goose), self.goose), (Some(sv), sv_frames), (None, self.bad_tags)];
        all.into_iter().filter(|&(_, per_second)| per_second > 0.0)
    }

    /// The streams that it has.
    pub(crate) fn publications(&self) -> impl Iterator<Item = Box<dyn Publication>> {
        let all = self.contents().into_iter().zip([self.goose > 0.0, self.sv > 0]);
        all.filter(|(_, has)| *has).map(|(it, _)| it.publication(0, Direction::Background))
    }

    pub(crate) fn contents(&self) -> [Content; 2] {
        [
            Content::Goose(goose::Settings::background(self.simulation)),
            Content::Sv(sv::Settings::background(self.sv, self.simulation)),
        ]
    }
}
