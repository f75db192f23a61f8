//! GOOSE's scenario keys, and a cell's values for them.

use triptime_framing::ethernet::MTU;
use triptime_measure::Nanos;
use triptime_plugin::{FromValue, Key, Kind, Objection, Params, Repeats, Value};
use triptime_wire::data::Value as Data;
use triptime_wire::envelope::{self, AppId, Label, Service};

use super::data_set;
use super::stream::{ControlBlock, State, Values};
use crate::keys::{APPID, MAX_ROUTED_PDU, SIMULATION};
use crate::names::{CONF_REV, DAT_SET_REF, GO_ID, GOCB_REF, Names};
use crate::service::Direction;

const GAPS: [Nanos; 2] = [Nanos::millis(1), Nanos::seconds(60)];
const INTERVAL: Kind = Kind::Time(GAPS[0], GAPS[1], &[]);

/// The shortest PDU that `size` takes.
pub(crate) const LEAST_SIZE: u64 = 90;

const SIZE: Key = Key::new(
    triptime_plugin::names::SIZE,
    Kind::Integer(LEAST_SIZE as i64, MAX_ROUTED_PDU as i64),
    "Octets of the PDU before protection: one boolean, padded with an octet string. By default 128",
);
const DATA_SET: Key = Key::new(
    "data_set",
    Kind::Text,
    "Real values in place of size: \"trip\", or a list such as \"2 * {boolean, quality}, [8 * float32]\"",
).listing(data_set::is_a_type);
pub(crate) const MIN_TIME: Key =
    Key::new("min_time", INTERVAL, "From an event to its first retransmission").or("2ms");
pub(crate) const MAX_TIME: Key =
    Key::new("max_time", INTERVAL, "The gap at which retransmissions stop doubling").or("1s");
const MAX_SKEW: Key = Key::new(
    "max_skew",
    Kind::Time(Nanos::millis(1), Nanos::seconds(86_400), &[]),
    "An event stamped further than this from the subscriber's clock is refused",
)
.or("120s");

/// `most` is the longest PDU.
pub(crate) fn keys(most: usize) -> Vec<Key> {
    let size = Key { kind: Kind::Integer(LEAST_SIZE as i64, most as i64), ..SIZE };
    vec![
        size,
        DATA_SET,
        APPID.or("0x3ffe"),
        GOCB_REF,
        DAT_SET_REF,
        GO_ID,
        CONF_REV,
        MIN_TIME,
        MAX_TIME,
        MAX_SKEW,
    ]
}

pub(crate) fn check_data_set(text: &str) -> Result<(), String> {
    data_set::parse(text).map(drop)
}

/// The nearest to a file's MinTime and MaxTime that can be kept.
pub(crate) fn usable_times(min_time: Option<Nanos>, max_time: Option<Nanos>) -> [Nanos; 2] {
    let or_default = |time: Option<Nanos>, key: Key| {
        time.or_else(|| Nanos::from_value(&key.default_value()?)).unwrap_or_default()
    };
    let least = or_default(min_time, MIN_TIME).clamp(GAPS[0], GAPS[1]);
    [least, or_default(max_time, MAX_TIME).clamp(least, GAPS[1])]
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub(super) appid: AppId,
    pub(super) simulation: bool,
    pub(crate) names: Names,
    pub(super) values: Values,
    pub(super) min_time: Nanos,
    pub(super) max_time: Nanos,
    pub(super) max_skew: Nanos,
}

impl Settings {
    pub(crate) fn resolve(params: &mut Params) {
        match params.find::<&str>(&DATA_SET).map(str::to_lowercase) {
            Some(text) => params
                .set(&DATA_SET, text.split_whitespace().collect::<Vec<_>>().join(" ").as_str()),
            None => params.default_to(&SIZE, Value::Integer(128)),
        }
    }

    pub(crate) fn read(params: &Params, is_one_frame: bool) -> Result<Self, Objection> {
        let (min_time, max_time) = (params.get(&MIN_TIME)?, params.get(&MAX_TIME)?);
        if min_time > max_time {
            let problem = format!("`min_time` is {min_time:#}, and `max_time` only {max_time:#}");
            return Err(MIN_TIME.invalid(problem, "make `min_time` the shorter"));
        }
        let settings = Self {
            appid: AppId(params.get(&APPID)?),
            simulation: params.get(&SIMULATION)?,
            names: Names::read(params, GOCB_REF)?,
            values: values(params)?,
            min_time,
            max_time,
            max_skew: params.get(&MAX_SKEW)?,
        };
        if let Values::Padded(values, size) = &settings.values {
            let unpadded = Values::Plain([&values[..], &[Data::OctetString(Vec::new())]].concat());
            let least = Self { values: unpadded, ..settings.clone() }.longest_pdu();
            if *size < least {
                return Err(SIZE.invalid(
                    format!("with these names the PDU takes {least} octets"),
                    "make `size` no less",
                ));
            }
        }
        let (pdu, most) = (
            settings.longest_pdu(),
            if is_one_frame { MTU - envelope::HEADER } else { MAX_ROUTED_PDU },
        );
        if pdu > most {
            let problem =
                format!("the PDU would have {pdu} octets, and this transport takes {most}");
            return Err(DATA_SET.invalid(problem, "leave some values out"));
        }
        Ok(settings)
    }

    /// Another relay's trips. They come too fast to be retransmitted.
    pub(crate) fn background(simulation: bool) -> Self {
        let (values, second) =
            (Values::Plain(data_set::parse("trip").unwrap_or_default()), Nanos::seconds(1));
        Self {
            appid: AppId(0x3f00),
            simulation,
            names: Names::default(),
            values,
            min_time: second,
            max_time: second,
            max_skew: Nanos::seconds(120),
        }
    }

    pub(crate) fn repeats(&self) -> Repeats {
        Repeats { min_time: self.min_time, max_time: self.max_time }
    }

    pub(crate) fn begins_with_a_boolean(&self) -> bool {
        let first = self.first_values().last().and_then(<[_]>::first);
        matches!(first, Some(Data::Boolean(_)))
    }

    /// Whether its first value is also the last in its PDU.
    pub(crate) fn is_one_value(&self) -> bool {
        matches!(self.values, Values::Plain(_))
            && self.first_values().all(|values| values.len() == 1)
    }

    /// The data set, then the members of its first value, and so on.
    fn first_values(&self) -> impl Iterator<Item = &[Data]> {
        let all = match &self.values {
            Values::Plain(values) | Values::Padded(values, _) => Some(&values[..]),
            Values::Copied(..) => None,
        };
        std::iter::successors(all, |values| match values.first()? {
            Data::Structure(inner) | Data::Array(inner) => Some(&inner[..]),
            _ => None,
        })
    }

    pub(crate) fn longest_pdu(&self) -> usize {
        let mut pdu = Vec::new();
        ControlBlock::new(self, 0, Direction::Out).encode(&mut pdu, State::widest(), &self.values);
        pdu.len()
    }
}

fn values(params: &Params) -> Result<Values, Objection> {
    match (params.find::<&str>(&DATA_SET), params.find::<usize>(&SIZE)) {
        (None, _) => Ok(Values::Padded(vec![Data::Boolean(false)], params.get(&SIZE)?)),
        (Some(text), None) => data_set::parse(text).map(Values::Plain).map_err(|why| {
            DATA_SET.invalid(format!("`data_set` cannot be read: {why}"), DATA_SET.help)
        }),
        (Some(_), Some(_)) => {
            Err(SIZE.invalid("a variant has both `size` and `data_set`", "keep one"))
        }
    }
}

impl ControlBlock {
    pub(super) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let (letter, offset) = match direction {
            Direction::Out => ('g', 0),
            // A subscriber to routed streams may tell them apart by their reference alone.
            Direction::Back(reflector) => {
                (b"rstuvwxyRSTUVWXY"[reflector].into(), 1 + reflector as u16)
            }
            Direction::Background => ('b', 0),
        };
        let label = Label {
            service: Service::Goose,
            appid: AppId(settings.appid.0 + offset),
            simulation: settings.simulation,
        };
        let names = &settings.names;
        Self {
            label,
            gocb_ref: names
                .of(direction, 0)
                .unwrap_or(format!("TT/LLN0$GO${letter}{number:04x}").into()),
            dat_set: names.data_set.clone().unwrap_or("TT/LLN0$Trip".into()),
            go_id: names.go_id.clone().unwrap_or("TT/T".into()),
            conf_rev: names.conf_rev,
        }
    }
}
