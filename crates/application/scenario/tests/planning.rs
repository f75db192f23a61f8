//! From a scenario's text to its cells, with toy plug-ins.
#![cfg(test)]

use triptime_measure::Nanos;
use triptime_plugin::keys::{Pattern, TTL};
use triptime_plugin::{
    Arrangement, BitRate, Delivery, Description, ElementPlan, ElementSetup, Ends, Error, Flow,
    Forwarder, HostRole, Key, Keying, Kind, Layer, LiveSafety, Objection, Packet, Params,
    PathElement, Planning, Publisher, Registry, Repeats, Result, Secrets, Setup, Site, Timing,
    Transport, TransportPlan,
};
use triptime_scenario::{Cell, Plan, Source};

const SECURITY: Key =
    Key::new("security", Kind::Choice(&["none", "mac", "broken"]), "").protecting();
const SIZE: Key = Key::new("size", Kind::Integer(46, 1500), "").or("87");
const CARRIER: Key =
    Key::new("carrier", Kind::Choice(&["frame", "datagram", "connection"]), "").or("frame");
const BESIDE: Key =
    Key::new("beside", Kind::Choice(&["none", "measured", "coincident", "periodic", "random"]), "")
        .or("none");
const REPEATS: Key = Key::new("repeats", Kind::Boolean, "").or("false");
const LINE: Key = Key::new("line", Kind::BitRate, "");
const ROUTERS: Key = Key::new("routers", Kind::Integer(0, 8), "").or("0");
const WRAP: Key = Key::new("wrap", Kind::Choice(&["none", "on"]), "").protecting();

struct Toy;

impl Planning for Toy {
    fn describe(&self) -> Description {
        let patterns = &[Pattern::OneWay, Pattern::RoundTrip];
        Description {
            name: "toy",
            summary: "",
            patterns,
            stages: |_| &[],
            has_subscriber: true,
            libraries: Vec::new,
        }
    }

    fn keys(&self) -> Vec<Key> {
        vec![SECURITY, SIZE, CARRIER, BESIDE, REPEATS, TTL]
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<TransportPlan, Objection> {
        if params.get::<&str>(&SECURITY)? == "broken" {
            return Err(Objection::Unsupported("it is broken".into()));
        }
        let repeats = Repeats { min_time: Nanos::millis(2), max_time: Nanos::seconds(1) };
        let measured = Flow {
            repeats: params.get::<bool>(&REPEATS)?.then_some(repeats),
            ..Flow::measured(Packet::Frame { is_tagged: false, payload: params.get(&SIZE)? })
        };
        let beside = match params.get(&BESIDE)? {
            "measured" => Some(Timing::Measured),
            "coincident" => Some(Timing::Coincident),
            "periodic" => Some(Timing::Periodic(Nanos::millis(20))),
            "random" => Some(Timing::Random(30.0)),
            _ => None,
        };
        let (layer, delivery) = match params.get(&CARRIER)? {
            "frame" => (Layer::Ethernet, Delivery::Multicast),
            "datagram" => (Layer::Ipv4, Delivery::Multicast),
            _ => (Layer::Ipv4, Delivery::Connection),
        };
        let flows = [measured]
            .into_iter()
            .chain(beside.map(|timing| Flow { timing, ..measured }))
            .collect();
        Ok(TransportPlan { flows, layer, delivery, ..TransportPlan::default() })
    }
}

impl Keying for Toy {}
impl LiveSafety for Toy {}

impl Ends for Toy {
    fn publisher(&self, _: &Setup, _: &mut Site) -> Result<Box<dyn Publisher>> {
        Err(Error::Unsupported("planning opens nothing".into()))
    }
}

/// A path element with one key, and the plan that a cell's values give it.
struct Element(Key, fn(&Params) -> Option<ElementPlan>);

impl PathElement for Element {
    fn name(&self) -> &'static str {
        self.0.name
    }

    fn keys(&self) -> Vec<Key> {
        vec![self.0]
    }

    fn resolve(&self, params: &mut Params, _: &Secrets) -> Result<ElementPlan, Objection> {
        Ok(self.1(params).unwrap_or_default())
    }

    fn open(&self, _: &ElementSetup, _: &mut Site) -> Result<Box<dyn Forwarder>> {
        Err(Error::Unsupported("planning opens nothing".into()))
    }
}

const REGISTRY: Registry = Registry {
    calibrations: &[],
    transports: &[Transport::of(&Toy)],
    elements: &[
        &Element(LINE, |params| {
            let line_rate = Some(params.find::<BitRate>(&LINE)?);
            Some(ElementPlan { hosts: vec![HostRole::Relay], line_rate, ..ElementPlan::default() })
        }),
        &Element(ROUTERS, |params| {
            Some(ElementPlan {
                hosts: vec![HostRole::Router; params.find(&ROUTERS)?],
                ..ElementPlan::default()
            })
        }),
        &Element(WRAP, |params| {
            (params.find(&WRAP) == Some("on")).then(|| ElementPlan {
                hosts: vec![HostRole::Relay; 2],
                arrangement: Arrangement::Enclosing,
                frame_overhead: 125,
                ..ElementPlan::default()
            })
        }),
    ],
};

/// One test with these keys, which `; ` separates.
fn plan(keys: &str) -> Result<Plan, String> {
    let text = format!("[[test]]\nname = 't'\ntransport = 'toy'\n{}", keys.replace("; ", "\n"));
    Source::new("", &text).plan(REGISTRY).map_err(|mistake| mistake.to_string())
}

fn cells(keys: &str) -> Vec<Cell> {
    plan(keys).unwrap().tests.remove(0).cells
}

/// Each cell's id, with its control's index after a `<`.
fn outline(cells: &[Cell]) -> String {
    let entry = |cell: &Cell| match cell.control {
        Some(control) => format!("{}<{control}", cell.id),
        None => cell.id.clone(),
    };
    Vec::from_iter(cells.iter().map(entry)).join(" ")
}

#[test]
fn axes_multiply_and_each_protected_cell_comes_after_its_control() {
    for (keys, expected) in [
        ("", "t"),
        ("security = 'mac'", "t_none t_mac<0"),
        ("security = ['mac', 'none']", "t_none t_mac<0"),
        ("security = 'broken'", "t"),
        (
            "security = 'mac'; size = [50, 60]",
            "t_none_size-50 t_mac_size-50<0 t_none_size-60 t_mac_size-60<2",
        ),
        ("size = [50, 50]", "t"),
        ("size = 50; case = [{ size = 60 }, {}]", "t_size-60 t_size-50"),
        (
            "case = [{ security = 'mac' }, { wrap = 'on' }]",
            "t_none t_mac<0 t_none_none t_none_on<2",
        ),
    ] {
        assert_eq!(outline(&cells(keys)), expected, "{keys}");
    }
}

#[test]
fn elements_stand_in_the_registrys_order_within_an_enclosing_pair() {
    for (keys, expected) in [
        ("", &[""][..]),
        ("routers = 2; line = '1Mbit'", &["line routers routers"]),
        ("wrap = 'on'; line = '1Mbit'; routers = 1", &["wrap line routers wrap"]),
        ("routers = 1; subscribers = 2", &["routers", "routers"]),
        ("routers = 1; subscriber = [{ routers = 0 }, { line = '1Mbit' }]", &["", "line routers"]),
    ] {
        let cell = cells(keys).pop().unwrap();
        let paths = cell.subscribers.iter().map(|subscriber| {
            Vec::from_iter(subscriber.path.iter().map(|hop| hop.element)).join(" ")
        });
        assert_eq!(Vec::from_iter(paths), expected, "{keys}");
    }
}

#[test]
fn a_cell_that_cannot_work_is_unsupported_with_the_reason() {
    for (keys, expected) in [
        ("carrier = 'datagram'; routers = 2", None),
        ("security = 'broken'", Some("it is broken")),
        ("routers = 1", Some("its frames are not IP, and so cross no router or gateway")),
        (
            "carrier = 'datagram'; routers = 2; ttl = 2",
            Some("a TTL of 2 runs out on the way; it takes 3"),
        ),
        ("carrier = 'connection'; subscribers = 2", Some("a connection has one subscriber")),
        ("pattern = 'handshake'", Some("`toy` has no handshake pattern")),
    ] {
        assert_eq!(cells(keys)[0].unsupported.as_deref(), expected, "{keys}");
    }
}

#[test]
fn every_flow_loads_the_line_and_only_the_measured_ones_are_the_message() {
    // With its header and framing, a frame of 87 octets takes 1000 bits of a line.
    for (keys, octets, bits_per_second) in [
        ("", 101, 100_000.0),
        ("beside = 'measured'", 202, 200_000.0),
        ("beside = 'coincident'", 101, 200_000.0),
        ("beside = 'periodic'", 101, 150_000.0),
        ("beside = 'random'", 101, 130_000.0),
        ("repeats = true", 101, 300_000.0),
        ("repeats = true; beside = 'coincident'", 101, 600_000.0),
        ("wrap = 'on'; beside = 'random'", 226, 260_000.0),
    ] {
        let way = cells(&format!("line = '1Mbit'; {keys}")).pop().unwrap().ways().remove(0);
        assert_eq!(
            (way.octets(), way.bits_per_second(100.0), way.line_load(100.0)),
            (Some(octets), Some(bits_per_second), Some(bits_per_second / 1e6)),
            "{keys}"
        );
    }
}

#[test]
fn cells_share_a_lab_unless_their_paths_or_layers_differ() {
    for (keys, expected) in [
        ("size = [50, 60]", true),
        ("security = 'mac'", true),
        ("wrap = 'on'", false),
        ("line = ['1Mbit', '2Mbit']", false),
        ("carrier = ['frame', 'datagram']", false),
        ("subscribers = [1, 2]", false),
    ] {
        let cells = cells(keys);
        assert_eq!(cells[0].shares_lab_with(&cells[1]), expected, "{keys}");
    }
}

#[test]
fn keeping_some_cells_keeps_their_controls() {
    for (text, expected) in
        [("mac_size-60", "t_none_size-60 t_mac_size-60<0"), ("NONE_size-50", "t_none_size-50")]
    {
        let mut plan = plan("security = 'mac'; size = [50, 60]").unwrap();
        plan.keep_only(text);
        assert_eq!(outline(&plan.tests[0].cells), expected, "{text}");
    }
}

#[test]
fn a_mistake_is_named() {
    for (keys, expected) in [
        ("sise = 50", "unknown key `sise`"),
        ("size = 45", "`size` cannot be 45"),
        ("size = []", "an empty list"),
        ("subscribers = 3; subscriber = [{}, {}]", "`subscribers` is 3, and 2 have"),
        ("carrier = 'datagram'; routers = 8; subscribers = 12", "the limit of 100 hosts"),
    ] {
        let mistake = plan(keys).err().unwrap();
        assert!(mistake.contains(expected), "{keys}: {mistake}");
    }
}
