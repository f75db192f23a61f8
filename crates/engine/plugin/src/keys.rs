//! The keys that every transport shares. The runner acts on them.

use triptime_measure::Nanos;

use crate::{FromValue, Key, Kind, Value, variant};

/// The transfer-time classes of IEC 61850-5. The P classes are left out on purpose: Editions 1 and
/// 2 number them in opposite ways.
const CLASSES: &[(&str, Nanos)] = &[
    ("TT6", Nanos::millis(3)),
    ("TT5", Nanos::millis(10)),
    ("TT4", Nanos::millis(20)),
    ("TT3", Nanos::millis(100)),
    ("TT2", Nanos::millis(500)),
    ("TT1", Nanos::millis(1000)),
];

/// A time that a message is held to.
pub const LIMIT: Kind = Kind::Time(Nanos(1), Nanos::seconds(30), CLASSES);

#[expect(missing_docs, reason = "each key carries its own help")]
mod declared {
    use super::{Key, Kind, LIMIT, Nanos};

    pub const TRANSPORT: Key = Key::new("transport", Kind::Text, "What carries the messages");
    pub const PATTERN: Key = Key::new(
        "pattern",
        Kind::Choice(&["one-way", "round-trip", "handshake", "throughput"]),
        "What is timed: a message to the subscriber, there and back, setting up a connection, or messages as fast as they go",
    )
    .or("one-way");
    pub const RATE: Key = Key::new(
        "rate",
        Kind::Rate(0.01, 1e6),
        "Messages a second. By default at most 5000, and under half of what the test's slowest variant can hold. In a throughput variant without a connection, what is offered",
    );
    pub const MESSAGES: Key = Key::new(
        "messages",
        Kind::Integer(1, 1_000_000_000),
        "How many messages of each variant are measured. By default 3000",
    );
    pub const SPACING: Key = Key::new(
        "spacing",
        Kind::Choice(&triptime_measure::Spacing::NAMES),
        "Jittered messages are each put off by up to half a period, at random",
    )
    .or("periodic");
    pub const WAIT: Key = Key::new(
        "wait",
        Kind::Choice(&["spin", "block"]),
        "How a receiving end waits. By default it spins if it can have a core to itself",
    );
    pub const DEADLINE: Key = Key::new(
        "deadline",
        LIMIT,
        "A message must be verified and decoded this soon after it was due. By default 3 ms, and 1 s for a handshake",
    );
    pub const DURATION: Key = Key::new(
        "duration",
        Kind::Time(Nanos::millis(10), Nanos::seconds(3600), &[]),
        "How long a variant sends, in place of messages. A throughput variant sends for 2 s, unless it has messages or transfer_bytes",
    );
    pub const TRANSFER_BYTES: Key = Key::new(
        "transfer_bytes",
        Kind::Integer(1, 10_000_000_000),
        "How much a throughput variant sends, in place of messages",
    );
    pub const REPETITIONS: Key = Key::new(
        "repetitions",
        Kind::Integer(1, 1000),
        "How often the variant's messages are sent, each time over a new connection. The figures cover all, and their spread is given too",
    )
    .or("1");
}
pub use declared::*;

/// All of the above.
pub const COMMON: &[Key] = &[
    TRANSPORT,
    PATTERN,
    RATE,
    MESSAGES,
    DURATION,
    TRANSFER_BYTES,
    REPETITIONS,
    SPACING,
    WAIT,
    DEADLINE,
];

/// The processor of both ends.
pub const PROCESSOR: Key = Key::new(
    "processor",
    Kind::Text,
    "Makes both ends, and any gateways, bumps or MACsec ports, take as long as this processor would: host (the default), a processor file, cortex-a7, cortex-a8, cortex-a9, host-without-crypto-instructions, or a slowdown such as 10x",
);

/// The processor on the publisher's side, in place of [`PROCESSOR`].
pub const PUBLISHER_PROCESSOR: Key = Key::new(
    "publisher_processor",
    Kind::Text,
    "The processor of the publisher and of any box beside it, in place of processor",
);

/// The processor on the subscribers' side, in place of [`PROCESSOR`].
pub const SUBSCRIBER_PROCESSOR: Key = Key::new(
    "subscriber_processor",
    Kind::Text,
    "The processor of each subscriber and of any box beside it, in place of processor",
);

/// The keys that name a processor. Every transport takes them.
pub const PROCESSORS: [Key; 3] = [PROCESSOR, PUBLISHER_PROCESSOR, SUBSCRIBER_PROCESSOR];

/// Names the key whose limit is searched for. Every transport takes it.
pub const FIND_MAX: Key = Key::new(
    "find_max",
    Kind::Choice(&["rate", "streams", "clients", "protect", "verify"]),
    "Searches for the highest value of this key at which every message meets the deadline. The variant's figures are then those of a confirming run at that value. For a station, protect and verify search for the longest that this work may take",
);

/// The most clients in a cell.
pub const MAX_CLIENTS: usize = 2000;

/// For the transports over TCP.
pub const CLIENTS: Key = Key::new(
    "clients",
    Kind::Integer(1, MAX_CLIENTS as i64),
    "How many connections there are at once. Each takes part in every message, which has arrived when the last of them is done",
)
.or("1");

/// The most subscribers in a cell.
pub const MAX_SUBSCRIBERS: usize = 16;

/// For every transport that has a network.
pub const SUBSCRIBERS: Key = Key::new(
    "subscribers",
    Kind::Integer(1, MAX_SUBSCRIBERS as i64),
    "How many hosts receive each message. Each has its own path and its own entry in the results",
)
.or("1");

/// In the results of a cell with several subscribers, and in the tables that pick out cells.
pub const SUBSCRIBER: Key = Key::new(
    "subscriber",
    Kind::Integer(1, MAX_SUBSCRIBERS as i64),
    "Which subscriber an entry is for",
);

/// For every transport.
pub const PUBLISHER_HOST: Key = Key::new(
    "publisher_host",
    Kind::Text,
    "A name from [hosts], in place of the throwaway lab. By default a variant is then a round trip, with blocking ends and 100 messages a second",
);

/// For every transport that has a network.
pub const SUBSCRIBER_HOST: Key =
    Key::new("subscriber_host", Kind::Text, "The name from [hosts] for the other end");

/// For a transport whose other end is someone's device.
pub const CHALLENGE: Key = Key::new(
    "challenge",
    Kind::Boolean,
    "Whether the device is sent forgeries, to show that it refuses them",
)
.or("false");

/// For the transports that list it. Its default depends on the path.
pub const TTL: Key = Key::new(
    "ttl",
    Kind::Integer(1, 255),
    "The TTL or hop limit. By default, for multicast just enough to cross the routers, and otherwise 64",
);

/// For the transports whose sockets can be stamped.
pub const TIMESTAMPS: Key = Key::new(
    "timestamps",
    Kind::Choice(&["software", "hardware"]),
    "Divides a round trip into `hosts` and `wire`, at the driver or at the adapter. Stamping adds to the latency",
)
.or_off("none");

/// The value of [`PATTERN`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// From the publisher to the subscriber.
    OneWay,
    /// The subscriber answers, and the publisher receives the answer.
    RoundTrip,
    /// Each message is a new connection, set up until it could be used.
    Handshake,
    /// One way, each message as soon as the last has been taken.
    Throughput,
}

/// The value of [`WAIT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// Looks for input without pause.
    Spin,
    /// Sleeps until the kernel has input.
    Block,
}

impl FromValue<'_> for Pattern {
    fn from_value(value: &Value) -> Option<Self> {
        variant(
            &PATTERN,
            &[Self::OneWay, Self::RoundTrip, Self::Handshake, Self::Throughput],
            value,
        )
    }
}

impl FromValue<'_> for Wait {
    fn from_value(value: &Value) -> Option<Self> {
        variant(&WAIT, &[Self::Spin, Self::Block], value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_one_spelling_however_it_is_typed() {
        for typed in ["3ms", "3 ms", " 3MS ", "3000us", "3000 µs", "3000μs", "0.003s", "tt6", "TT6"]
        {
            assert_eq!(DEADLINE.check(&typed.into()), Ok("3ms".into()), "{typed}");
        }
        let fraction = DEADLINE.check(&"1.2ms".into()).unwrap();
        assert_eq!(Nanos::from_value(&fraction), Some(Nanos::micros(1200)));
    }

    #[test]
    fn a_time_without_a_unit_or_in_minutes_is_refused() {
        for typed in
            [Value::Integer(3), "3".into(), "3m".into(), "3 Mbit".into(), "0".into(), "P1".into()]
        {
            assert!(DEADLINE.check(&typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn numbers_may_be_quoted_or_end_in_a_zero_fraction() {
        assert_eq!(MESSAGES.check(&Value::Float(1e4)), Ok(Value::Integer(10_000)));
        assert_eq!(RATE.check(&"5000 /s".into()), Ok(Value::Integer(5000)));
        for typed in [Value::Float(f64::NAN), Value::Integer(0), "5 kHz".into(), "5,000".into()] {
            assert!(RATE.check(&typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_share_and_a_line_rate_have_one_spelling_however_they_are_typed() {
        let [share, rate] = [Kind::Fraction, Kind::BitRate].map(|kind| Key::new("it", kind, ""));
        for typed in [Value::Float(0.007), "0.7%".into(), " 0.7 % ".into(), "7e-3".into()] {
            assert_eq!(share.check(&typed), Ok(Value::Float(0.007)), "{typed}");
        }
        for typed in ["2Mbit", "2 Mbit/s", "2mbps", "2000 kbit", "0.002Gbit/s", "2 Mb/s"] {
            assert_eq!(rate.check(&typed.into()), Ok("2Mbit".into()), "{typed}");
        }
        assert_eq!(rate.check(&"2.048 Mbit".into()), Ok("2048kbit".into()));
        assert!(
            [Value::Integer(5), "-1%".into(), "NaN".into()]
                .iter()
                .all(|typed| share.check(typed).is_err())
        );
        // A capital B is a byte.
        for typed in [
            Value::Integer(2_000_000),
            "2M".into(),
            "2 MB/s".into(),
            "2MBps".into(),
            "0Mbit".into(),
        ] {
            assert!(rate.check(&typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn a_word_is_found_in_any_case_and_a_slip_gets_a_suggestion() {
        assert_eq!(PATTERN.check(&"Round_Trip".into()), Ok("round-trip".into()));
        let objection = PATTERN.check(&"roundtrip".into()).unwrap_err();
        assert!(objection.to_string().contains("did you mean \"round-trip\"?"), "{objection}");
    }
}
