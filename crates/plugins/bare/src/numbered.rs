use triptime_datagram::{Addressing, Body, Link, Medium, Sender};
use triptime_framing::ethernet::MTU;
use triptime_measure::{Heard, Identity, Stage, Stopwatch, Work};
use triptime_plugin::keys::{PATTERN, Pattern, SUBSCRIBERS};
use triptime_plugin::{
    Description, Emission, Endpoint, Ends, Evidence, Interest, Key, Keying, Kind, LiveSafety,
    Objection, PacketRate, Params, Planning, Publisher, Result, Role, Secrets, Setup, Site,
    TakenNumbers, TransportPlan,
};

/// IEEE 802's first local experimental Ethertype.
const ETHERTYPE: [u8; 2] = [0x88, 0xb5];
/// The stream's number, a reflector's, and a counter. As long as GOOSE's header, so that on
/// Ethernet the same `size` gives the same frame.
const LABEL: usize = 8;
const REFLECTOR: usize = 2;
const COUNTER_BITS: u32 = 40;
/// Just short of the wrap, so that every run crosses it.
const FIRST_COUNT: u64 = (1 << COUNTER_BITS) - 1000;

const ENCODE: Stage = Stage(0);
const DECODE: Stage = Stage(1);

/// Numbered packets over the same sockets as a protocol's. They are its floor.
pub struct Numbered {
    name: &'static str,
    summary: &'static str,
    medium: Medium,
    /// What precedes the label.
    prefix: &'static [u8],
    size: Key,
    /// The octets of the label that `size` leaves out.
    uncounted: usize,
}

/// `transport = "ethernet"`.
pub const ETHERNET: Numbered = Numbered {
    name: "ethernet",
    summary: "Numbered raw frames: the floor under GOOSE and SV",
    medium: Medium::Ethernet("01-0C-CD-01-01-FE"),
    prefix: &ETHERTYPE,
    size: Key::new(
        triptime_plugin::names::SIZE,
        Kind::Integer(0, (MTU - LABEL) as i64),
        "Octets of payload after an 8-octet label",
    )
    .or("128"),
    uncounted: LABEL,
};

/// `transport = "udp"`.
pub const UDP: Numbered = Numbered {
    name: "udp",
    summary: "Numbered datagrams: the floor under R-GOOSE and R-SV",
    medium: Medium::Udp("61850"),
    prefix: &[],
    size: Key::new(
        triptime_plugin::names::SIZE,
        Kind::Integer(LABEL as i64, 16_384),
        "Octets of UDP payload. What does not fit a frame goes in fragments",
    )
    .or("128"),
    uncounted: 0,
};

impl Numbered {
    fn body_len(&self, params: &Params) -> Result<usize, Objection> {
        Ok(self.prefix.len() + self.uncounted + params.get::<usize>(&self.size)?)
    }

    fn open(&self, setup: &Setup, site: &mut Site, role: Role) -> Result<Box<Counter>> {
        let (addressing, body_len) =
            (self.medium.read(&setup.params)?, self.body_len(&setup.params)?);
        let (link, mut packet) = (Link::open(&addressing, role, site)?, Vec::new());
        link.begin(&mut packet, Sender::Own);
        packet.extend(self.prefix);
        let label_at = packet.len();
        packet.resize(label_at + body_len - self.prefix.len(), 0);
        let is_round_trip = setup.params.get::<Pattern>(&PATTERN)? == Pattern::RoundTrip;
        Ok(Box::new(Counter {
            link,
            addressing,
            body_len,
            packet,
            label_at,
            prefix: self.prefix,
            stream: setup.stream.into(),
            count: FIRST_COUNT,
            reflector: (is_round_trip && role == Role::Subscriber)
                .then_some(setup.subscriber as u8),
            listens: is_round_trip || role == Role::Subscriber,
            last_from: 0,
        }))
    }
}

impl Planning for Numbered {
    fn describe(&self) -> Description {
        Description {
            name: self.name,
            summary: self.summary,
            patterns: &[Pattern::OneWay, Pattern::RoundTrip, Pattern::Throughput],
            stages: |_| &["encode", "decode"],
            has_subscriber: true,
            libraries: Vec::new,
        }
    }

    fn keys(&self) -> Vec<Key> {
        [vec![self.size], self.medium.keys()].concat()
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<TransportPlan, Objection> {
        let addressing = self.medium.resolve(params)?;
        Ok(TransportPlan {
            payload_bytes: params.find(&self.size).filter(|&size| size > 0),
            schemes: Some(Vec::new()),
            ..addressing.plan(self.body_len(params)?)
        })
    }

    fn prefer_unicast(&self, params: &mut Params) {
        self.medium.prefer_unicast(params);
    }
}

impl Keying for Numbered {}

impl LiveSafety for Numbered {
    fn emission(
        &self,
        Setup { params, .. }: &Setup,
        role: Role,
        rate: f64,
    ) -> Result<Option<Emission>> {
        let sends =
            role == Role::Publisher || params.get::<Pattern>(&PATTERN)? == Pattern::RoundTrip;
        let addressing = self.medium.read(params)?;
        let packets =
            PacketRate { packet: addressing.packet(self.body_len(params)?), per_second: rate };
        let flows = Vec::from_iter(sends.then_some(packets));
        Ok(Some(addressing.emission(role, flows, params.find(&SUBSCRIBERS).unwrap_or(1))))
    }

    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        self.medium.set_apart(params, taken)
    }
}

impl Ends for Numbered {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(self.open(setup, site, Role::Publisher)?)
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        Ok(self.open(setup, site, Role::Subscriber)?)
    }
}

/// Either end.
struct Counter {
    link: Link,
    addressing: Addressing,
    body_len: usize,
    packet: Vec<u8>,
    label_at: usize,
    prefix: &'static [u8],
    stream: u64,
    count: u64,
    /// Its number, if it sends each packet back.
    reflector: Option<u8>,
    listens: bool,
    last_from: u8,
}

impl Counter {
    fn send(&mut self, identity: Identity, watch: &mut Stopwatch<'_>) -> Result<()> {
        let label = &mut self.packet[self.label_at..][..LABEL];
        label.copy_from_slice(&identity.0.to_be_bytes());
        label[REFLECTOR] = self.reflector.unwrap_or(0);
        self.link.follow(identity);
        watch.charge(Work::Send.on(self.body_len - self.prefix.len()));
        watch.hand_over();
        self.link.send(&self.packet, Sender::Own)
    }
}

impl Endpoint for Counter {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if !self.listens {
            return Ok(None);
        }
        if let Some(departed) = self.link.departure(watch)? {
            return Ok(Some(departed));
        }
        let label = self.link.receive(watch, |arrival, watch| {
            let body = match arrival.body {
                Body::Frame(frame) => frame.body,
                Body::Datagram(datagram) => datagram,
            };
            let payload = body.strip_prefix(self.prefix)?;
            watch.enter(DECODE);
            let mut label: [u8; LABEL] = *payload.first_chunk()?;
            self.last_from = std::mem::take(&mut label[REFLECTOR]);
            Some(u64::from_be_bytes(label))
        })?;
        let Some(identity) = label.filter(|label| label >> 48 == self.stream).map(Identity) else {
            return Ok(None);
        };
        watch.charge(Work::Receive.on(self.body_len - self.prefix.len()));
        watch.stamp(self.link.arrival());
        if self.reflector.is_some() {
            watch.enter(ENCODE);
            self.send(identity, watch)?;
        }
        Ok(Some(Heard::Delivered { identity, recovered: false }))
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: self.listens.then(|| self.link.readable()), timer: None }
    }

    fn park(&mut self) -> Result<u64> {
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        Evidence {
            wire_bytes: Some(self.addressing.wire_bytes(self.body_len) as u64),
            fragments: Some(self.addressing.fragments(self.body_len) as u64),
            ..Evidence::default()
        }
    }

    fn last_heard_from(&self) -> usize {
        self.last_from.into()
    }
}

impl Publisher for Counter {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.count = (self.count + 1) % (1 << COUNTER_BITS);
        let identity = Identity(self.stream << 48 | self.count);
        self.send(identity, watch)?;
        Ok(identity)
    }
}
