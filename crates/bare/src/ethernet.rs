use anyhow::Result;
use serde_json::json;
use triptime_layer2::{Addressing, Link};
use triptime_measure::{Heard, Identity, Stage, Stopwatch};
use triptime_transport::keys::{PATTERN, Pattern};
use triptime_transport::{
    Endpoint, Evidence, Interest, Key, Kind, Objection, Params, Profile, Publisher, Secrets, Setup,
    Site, Transport, Value,
};
use triptime_wire::ethernet::{Header, MIN_FRAME, MTU, MacAddr};

/// IEEE 802's first local experimental Ethertype.
const ETHERTYPE: [u8; 2] = [0x88, 0xb5];
/// The stream's number, then a 48-bit counter. As long as GOOSE's header, so that the same `size`
/// gives the same frame.
const LABEL: usize = 8;
const COUNTER_BITS: u32 = 48;

const SIZE: Key = Key::new(
    "size",
    Kind::Integer(0, (MTU - LABEL) as i64),
    "Octets of payload after an 8-octet label. By default 128",
);

const ENCODE: Stage = Stage(0);
const DECODE: Stage = Stage(1);

/// `transport = "ethernet"`: numbered frames over the same socket as GOOSE. It is the floor.
pub struct Ethernet;

impl Transport for Ethernet {
    fn name(&self) -> &'static str {
        "ethernet"
    }

    fn summary(&self) -> &'static str {
        "Numbered raw frames: the floor under GOOSE"
    }

    fn keys(&self) -> Vec<Key> {
        [&[SIZE][..], &triptime_layer2::KEYS].concat()
    }

    fn patterns(&self) -> &'static [Pattern] {
        &[Pattern::OneWay, Pattern::RoundTrip]
    }

    fn stages(&self, _: Pattern) -> &'static [&'static str] {
        &["encode", "decode"]
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<Profile, Objection> {
        params.default_to(&SIZE, Value::Integer(128));
        let header = Addressing::resolve(params)?.header(MacAddr::zero());
        let frame_bytes = Some(Template::new(header, params.get(&SIZE)?).frame.len());
        Ok(Profile { frame_bytes, ..Profile::default() })
    }

    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(End::open(setup, site, false)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        let echoes = setup.params.get::<Pattern>(&PATTERN)? == Pattern::RoundTrip;
        Ok(Box::new(End::open(setup, site, echoes)?))
    }
}

struct Template {
    frame: Vec<u8>,
    label_at: usize,
}

impl Template {
    fn new(header: Header, size: usize) -> Self {
        let mut frame = Vec::new();
        header.encode(&mut frame);
        frame.extend(ETHERTYPE);
        let label_at = frame.len();
        frame.resize((label_at + LABEL + size).max(MIN_FRAME), 0);
        Self { frame, label_at }
    }
}

struct End {
    link: Link,
    template: Template,
    stream: u64,
    counter: u64,
    echoes: bool,
}

impl End {
    fn open(setup: &Setup, site: &mut Site, echoes: bool) -> Result<Self> {
        let link = Link::open(&Addressing::read(&setup.params)?, site)?;
        let template = Template::new(link.header(), setup.params.get(&SIZE)?);
        Ok(Self { link, template, stream: setup.stream.into(), counter: 0, echoes })
    }

    fn send(&mut self, label: u64, watch: &mut Stopwatch<'_>) -> Result<()> {
        let Template { frame, label_at } = &mut self.template;
        frame[*label_at..][..LABEL].copy_from_slice(&label.to_be_bytes());
        watch.hand_over();
        self.link.send(frame)
    }
}

impl Endpoint for End {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let label = self.link.receive(|frame| {
            let payload = frame.body.strip_prefix(&ETHERTYPE)?;
            watch.enter(DECODE);
            Some(u64::from_be_bytes(*payload.first_chunk()?))
        });
        let Some(label) = label.filter(|label| label >> COUNTER_BITS == self.stream) else {
            return Ok(None);
        };
        if self.echoes {
            watch.enter(ENCODE);
            self.send(label, watch)?;
        }
        Ok(Some(Heard::Delivered { identity: Identity(label), recovered: false }))
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: Some(self.link.readable()), timer: None }
    }

    fn park(&mut self) -> Result<u64> {
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        Evidence::from_iter([("wire_bytes".into(), json!(self.template.frame.len()))])
    }
}

impl Publisher for End {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.counter += 1;
        let label = self.stream << COUNTER_BITS | self.counter;
        self.send(label, watch)?;
        Ok(Identity(label))
    }
}
