//! The flows that a cell sends beside its measured ones.

use triptime_measure::Nanos;
use triptime_plugin::{Key, Kind, Objection, Params, Repeats, Timing};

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

const BAD_TAGS: Key = Key::new("background_bad_tags", RATE, "Forgeries of the measured stream a second, at random times. Without security, as many frames are sent and discarded").or("0");

pub(crate) const KEYS: [Key; 4] = [GOOSE, SV, BAD_TAGS, triptime_datagram::BACKGROUND_PRIORITY];

/// Just over 4000 a second, so that the streams drift through every phase of the measured one.
pub(crate) const SV_PERIOD: Nanos = Nanos(248_467);

/// A flow whose packets are not timed. For SV, it stands for all the streams that sample together.
pub(crate) struct UntimedFlow {
    /// What the evidence calls it.
    pub(crate) name: &'static str,
    /// Without any, it forges the measured stream.
    pub(crate) content: Option<Content>,
    pub(crate) timing: Timing,
}

impl UntimedFlow {
    /// The flows that a cell's `background_` keys ask for.
    pub(crate) fn background(params: &Params) -> Result<Vec<Self>, Objection> {
        let simulation = params.get(&SIMULATION)?;
        let (events, streams, forgeries): (f64, usize, f64) =
            (params.get(&GOOSE)?, params.get(&SV)?, params.get(&BAD_TAGS)?);
        let mut flows = Vec::new();
        if events > 0.0 {
            let content = Some(Content::Goose(goose::Settings::background(simulation)));
            flows.push(Self { name: "goose", content, timing: Timing::Random(events) });
        }
        if streams > 0 {
            let content = Some(Content::Sv(sv::Settings::background(streams, simulation)));
            flows.push(Self { name: "sv", content, timing: Timing::Periodic(SV_PERIOD) });
        }
        if forgeries > 0.0 {
            flows.push(Self { name: "bad_tags", content: None, timing: Timing::Random(forgeries) });
        }
        Ok(flows)
    }

    /// A coincident stream comes from the measured stream's own sender, as a relay's would.
    pub(crate) fn direction(&self) -> Direction {
        if self.timing == Timing::Coincident { Direction::Out } else { Direction::Background }
    }

    /// Its sending half, unless it forges. `number` is the cell's.
    pub(crate) fn publication(&self, number: u16) -> Option<Box<dyn Publication>> {
        Some(self.content.as_ref()?.publication(number, self.direction()))
    }

    /// A background flow has exactly the rate that was asked for, so it repeats nothing.
    pub(crate) fn repeats(&self) -> Option<Repeats> {
        self.content.as_ref()?.repeats().filter(|_| self.timing == Timing::Coincident)
    }
}
