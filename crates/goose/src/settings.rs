//! GOOSE's scenario keys, and a cell's values for them.

use triptime_crypto::Protection;
use triptime_layer2::Addressing;
use triptime_measure::Nanos;
use triptime_transport::keys::{PATTERN, Pattern};
use triptime_transport::{Key, Kind, Objection, Params, Secrets, Value};
use triptime_wire::data::Value as Data;
use triptime_wire::envelope::{self, AppId};
use triptime_wire::ethernet::{MTU, MacAddr};

use crate::data_set;
use crate::stream::{Content, Direction, Stream};

const MAX_PDU: usize = MTU - envelope::HEADER;
const INTERVAL: Kind = Kind::Time(Nanos::millis(1), Nanos::seconds(60), &[]);

const SIZE: Key = Key::new(
    "size",
    Kind::Integer(90, MAX_PDU as i64),
    "Octets of the PDU before protection: one boolean, padded with an octet string. By default 128",
);
const DATA_SET: Key = Key::new(
    "data_set",
    Kind::Text,
    "Real values in place of size: \"trip\", or a list such as \"2 * {boolean, quality}, [8 * float32]\"",
);
const APPID: Key = Key::new(
    "appid",
    Kind::Identifier { max: 0xbffe, or_none: false },
    "The APPID. A reflector uses the next one",
)
.or("0x3ffe");
const SIMULATION: Key =
    Key::new("simulation", Kind::Boolean, "The simulation flag, in the PDU and in Reserved1")
        .or("true");
const MIN_TIME: Key =
    Key::new("min_time", INTERVAL, "From an event to its first retransmission").or("2ms");
const MAX_TIME: Key =
    Key::new("max_time", INTERVAL, "The gap at which retransmissions stop doubling").or("1s");
const MAX_SKEW: Key = Key::new(
    "max_skew",
    Kind::Time(Nanos::millis(1), Nanos::seconds(86_400), &[]),
    "An event stamped further than this from the subscriber's clock is refused",
)
.or("120s");

pub(crate) const KEYS: [Key; 7] = [SIZE, DATA_SET, APPID, SIMULATION, MIN_TIME, MAX_TIME, MAX_SKEW];

pub(crate) struct Settings {
    pub(crate) pattern: Pattern,
    pub(crate) addressing: Addressing,
    pub(crate) appid: AppId,
    pub(crate) simulation: bool,
    pub(crate) content: Content,
    pub(crate) min_time: Nanos,
    pub(crate) max_time: Nanos,
    pub(crate) max_skew: Nanos,
    pub(crate) protection: Option<Protection>,
}

impl Settings {
    pub(crate) fn resolve(params: &mut Params, files: &Secrets) -> Result<Self, Objection> {
        match params.find::<&str>(&DATA_SET).map(str::to_lowercase) {
            Some(text) => params
                .set(&DATA_SET, text.split_whitespace().collect::<Vec<_>>().join(" ").as_str()),
            None => params.default_to(&SIZE, Value::Integer(128)),
        }
        Addressing::resolve(params)?;
        // `read` comes to protection last, so a mistake in another key is not hidden behind an
        // unsupported combination.
        match Protection::resolve(params, files) {
            Err(invalid @ Objection::Invalid { .. }) => Err(invalid),
            _ => Self::read(params),
        }
    }

    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        let (min_time, max_time) = (params.get(&MIN_TIME)?, params.get(&MAX_TIME)?);
        if min_time > max_time {
            let problem = format!("`min_time` is {min_time:#}, and `max_time` only {max_time:#}");
            return Err(MIN_TIME.invalid(problem, "make `min_time` the shorter"));
        }
        let mut settings = Self {
            pattern: params.get(&PATTERN)?,
            addressing: Addressing::read(params)?,
            appid: AppId(params.get(&APPID)?),
            simulation: params.get(&SIMULATION)?,
            content: content(params)?,
            min_time,
            max_time,
            max_skew: params.get(&MAX_SKEW)?,
            protection: None,
        };
        if let Err(Objection::Unsupported(why)) = settings.longest_frame() {
            return Err(DATA_SET.invalid(why, "leave some values out"));
        }
        settings.protection = Protection::read(params)?;
        Ok(settings)
    }

    /// The octets in the longest frame that the cell can send, which must fit the MTU.
    pub(crate) fn longest_frame(&self) -> Result<usize, Objection> {
        let header = self.addressing.header(MacAddr::zero());
        let stream = Stream::new(self, 0, Direction::Out);
        let (frame, payload) =
            stream.longest_frame(header, &self.content, self.protection.as_ref());
        if payload > MTU {
            let secured = if self.protection.is_some() { "once secured, " } else { "" };
            let why = format!(
                "{secured}the frame would carry {payload} octets, and Ethernet takes {MTU}"
            );
            return Err(Objection::Unsupported(why));
        }
        Ok(frame)
    }
}

fn content(params: &Params) -> Result<Content, Objection> {
    match (params.find::<&str>(&DATA_SET), params.find::<usize>(&SIZE)) {
        (None, _) => Ok(Content::Padded(vec![Data::Boolean(false)], params.get(&SIZE)?)),
        (Some(text), None) => data_set::parse(text).map(Content::Values).map_err(|why| {
            DATA_SET.invalid(format!("`data_set` cannot be read: {why}"), DATA_SET.help)
        }),
        (Some(_), Some(_)) => {
            Err(SIZE.invalid("a cell has both `size` and `data_set`", "keep one"))
        }
    }
}
