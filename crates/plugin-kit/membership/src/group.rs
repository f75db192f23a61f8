//! The scenario keys that name a group, and say how its keys change.

use std::net::Ipv4Addr;

use triptime_crypto::{Algorithm as Protecting, Protection};
use triptime_framing::ethernet;
use triptime_gdoi::{Algorithm, Destination, GroupSettings, Stream};
use triptime_measure::{Instant, Nanos};
use triptime_plugin::{Key, Kind, Objection, Params};

/// How long each of a group's keys is in use.
pub const REKEY_EVERY: Key = Key::new(
    "rekey_every",
    Kind::Time(Nanos::millis(10), Nanos::seconds(86_400), &[]),
    "How often the group's key changes. With GDOI it is whole seconds, and by default an hour",
)
.or_off("never")
.qualifying()
.periodic();
/// Whether the server pushes each key.
pub const KEY_DELIVERY: Key = Key::new(
    "key_delivery",
    Kind::Choice(&["pull", "push"]),
    "Whether members fetch each new key, as they do by default, or the key server sends it. A member that misses a push fetches the key",
)
.qualifying()
.circumstance();
const GDOI_OID: Key = Key::new(
    "gdoi_oid",
    Kind::Text,
    "The OID by which members ask for the group, in dotted numbers. By default the transport's, under 1.0.62351.9.61850",
)
.qualifying()
.circumstance();
const GDOI_SELECTOR: Key = Key::new(
    "gdoi_selector",
    Kind::Text,
    "The octets that follow that OID, in hex, or none. By default they are made of the destination and dat_set_ref",
)
.qualifying()
.circumstance();

/// The keys that [`Group`] reads, besides [`REKEY_EVERY`] and those of the stream and its protection.
pub const GROUP_KEYS: [Key; 3] = [KEY_DELIVERY, GDOI_OID, GDOI_SELECTOR];

/// A transport has these two with its own help and defaults.
const DESTINATION: Key =
    Key::new("destination", Kind::Text, "The stream's MAC address or IP group");
const DAT_SET_REF: Key = Key::new("dat_set_ref", Kind::Text, "The data set's reference");
const TRANSPORT: Key =
    Key::new("transport", Kind::Choice(&StreamKind::NAMES), "What carries the stream");

/// Members change keys up to a second apart, so a key must last for longer than that.
const SHORTEST_LIFETIME: Nanos = Nanos::seconds(2);

/// What carries a group's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the transports of those names")]
pub enum StreamKind {
    Goose,
    Sv,
    RoutedGoose,
    RoutedSv,
}

impl StreamKind {
    const NAMES: [&str; 4] = ["goose", "sv", "r-goose", "r-sv"];
    /// The keys with which a configuration file names a stream.
    pub const KEYS: [Key; 3] = [TRANSPORT, DESTINATION, DAT_SET_REF];

    /// The kind that a configuration file names.
    pub fn read(params: &Params) -> Result<Self, Objection> {
        let named = Self::NAMES.iter().position(|&name| params.find(&TRANSPORT) == Some(name));
        let all = [Self::Goose, Self::Sv, Self::RoutedGoose, Self::RoutedSv];
        let missing =
            || TRANSPORT.invalid("`transport` is missing", "add goose, sv, r-goose or r-sv");
        named.map(|place| all[place]).ok_or_else(missing)
    }

    fn oid(self) -> String {
        format!("1.0.62351.9.61850.{}", ["8.1.1", "9.2.1", "8.1.2", "9.2.2"][self as usize])
    }

    fn destination(self, params: &Params) -> Result<Destination, Objection> {
        let typed = params.find::<&str>(&DESTINATION).unwrap_or_default();
        let (destination, example) = match self {
            Self::Goose | Self::Sv => {
                let address = ethernet::address(typed);
                (
                    address.map(|address| Destination::Ethernet(address.octets())),
                    "01-0C-CD-01-01-FE",
                )
            }
            _ if typed.to_lowercase().starts_with("unicast") => {
                (Some(Destination::Udp(Ipv4Addr::UNSPECIFIED.into())), "")
            }
            Self::RoutedGoose | Self::RoutedSv => {
                (typed.parse().ok().map(Destination::Udp), "239.192.0.1")
            }
        };
        destination.ok_or_else(|| {
            let fix = format!(
                "write the stream's address, such as \"{example}\", or give `gdoi_selector`"
            );
            DESTINATION.invalid(format!("`destination` cannot be {typed:?}"), fix)
        })
    }
}

/// A group, as its server and its members must agree on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    /// What members ask for.
    pub stream: Stream,
    /// What its keys are for.
    pub algorithm: Algorithm,
    /// For how long each key is in use.
    pub key_lifetime: Nanos,
    /// Whether the server pushes each key.
    pub is_pushed: bool,
}

impl Group {
    /// How long a key lasts, unless a scenario or a configuration says so.
    pub const USUAL_LIFETIME: &str = "3600s";

    /// The group of a stream with this protection.
    pub fn read(
        params: &Params,
        kind: StreamKind,
        protection: &Protection,
    ) -> Result<Self, Objection> {
        let is_whole =
            |every: &Nanos| *every >= SHORTEST_LIFETIME && every.0.is_multiple_of(1_000_000_000);
        let key_lifetime = params.find(&REKEY_EVERY).filter(is_whole).ok_or_else(|| {
            REKEY_EVERY
                .invalid("GDOI gives each key a lifetime in whole seconds", "write \"2s\" or more")
        })?;
        let selector = match params.find::<&str>(&GDOI_SELECTOR) {
            Some(typed) => octets(typed)?,
            None => Stream::selector_of(
                kind.destination(params)?,
                params.find(&DAT_SET_REF).unwrap_or(""),
            ),
        };
        let oid = params.find(&GDOI_OID).map_or(kind.oid(), <str>::to_owned);
        let stream = Stream::new(&oid, selector)
            .map_err(|why| GDOI_OID.invalid(why.to_string(), GDOI_OID.help))?;
        let is_pushed = params.find(&KEY_DELIVERY) == Some("push");
        Ok(Self { stream, algorithm: algorithm(protection)?, key_lifetime, is_pushed })
    }

    /// A group that stands for any other, where only the exchanges matter.
    pub fn example(is_pushed: bool) -> Result<Self, triptime_gdoi::Error> {
        let selector =
            Stream::selector_of(Destination::Ethernet([1, 0x0c, 0xcd, 1, 1, 0xfe]), "TT/LLN0$trip");
        Ok(Self {
            stream: Stream::new(&StreamKind::Goose.oid(), selector)?,
            algorithm: Algorithm::HmacSha256_128,
            key_lifetime: Nanos::seconds(86_400),
            is_pushed,
        })
    }

    /// What its server is told. The first key lasts for a whole lifetime from `start`.
    pub fn settings(
        &self,
        members: Vec<String>,
        first_key_id: u32,
        start: Instant,
    ) -> GroupSettings {
        let Self { stream, algorithm, key_lifetime, is_pushed } = self.clone();
        let first_change = start + key_lifetime;
        GroupSettings {
            stream,
            algorithm,
            key_lifetime,
            members,
            is_pushed,
            first_key_id,
            first_change,
        }
    }
}

fn algorithm(protection: &Protection) -> Result<Algorithm, Objection> {
    Ok(match (protection.algorithm, protection.key_bits) {
        (Protecting::Hmac(16), 256) => Algorithm::HmacSha256_128,
        (Protecting::Hmac(32), 256) => Algorithm::HmacSha256,
        (Protecting::Gmac(16), 128) => Algorithm::AesGmac128,
        (Protecting::Gmac(16), 256) => Algorithm::AesGmac256,
        (Protecting::Gcm, 128) => Algorithm::AesGcm128,
        (Protecting::Gcm, 256) => Algorithm::AesGcm256,
        _ => {
            let why = "GDOI names only hmac-sha256-128 and -256 with 256-bit keys, aes-gmac-128 and aes-gcm";
            return Err(Objection::Unsupported(why.into()));
        }
    })
}

fn octets(typed: &str) -> Result<Vec<u8>, Objection> {
    let digits = typed.to_lowercase().trim_start_matches("0x").replace([' ', ':', '-'], "");
    hex::decode(if digits == "none" { "" } else { &digits }).map_err(|_| {
        GDOI_SELECTOR.invalid(
            "`gdoi_selector` is not pairs of hex digits",
            "write it as \"30 03 02 01 01\", or \"none\"",
        )
    })
}
