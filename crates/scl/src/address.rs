//! The Communication section.

use std::borrow::Cow;
use std::collections::HashMap;
use std::net::IpAddr;

use triptime_measure::Nanos;
use triptime_wire::ethernet;

use crate::Address;
use crate::xml::Element;

/// Is told of a fault, and the line where it stands.
pub(crate) type Complain<'a> = &'a mut dyn FnMut(u32, String);

pub(crate) struct Communication<'a> {
    /// By their element, IED, logical device and name.
    streams: HashMap<[Cow<'a, str>; 4], &'a Element>,
    /// By IED and access point.
    servers: HashMap<[Cow<'a, str>; 2], &'a Element>,
}

impl<'a> Communication<'a> {
    pub(crate) fn new(root: &'a Element) -> Self {
        let (mut streams, mut servers) = (HashMap::new(), HashMap::new());
        for point in root.under(&["Communication", "SubNetwork", "ConnectedAP"]) {
            servers.entry([point.get("iedName"), point.get("apName")]).or_insert(point);
            for it in point.children.iter().filter(|it| it.name != "Address") {
                let name =
                    [it.name.into(), point.get("iedName"), it.get("ldInst"), it.get("cbName")];
                streams.entry(name).or_insert(it);
            }
        }
        Self { streams, servers }
    }

    pub(crate) fn of_server(&self, ied: &'a Element, point: &'a Element) -> Address {
        let found = self.servers.get(&[ied.get("name"), point.get("name")]);
        let destination = found.and_then(|it| parameter(it, "IP").or(parameter(it, "IPv6")));
        Address { destination: destination.map(|it| it.text.clone()), ..Address::default() }
    }

    /// `None` if the section does not mention it.
    pub(crate) fn of_stream(
        &self,
        name: &[Cow<'a, str>; 4],
        complain: Complain<'_>,
    ) -> Option<Address> {
        let stream = *self.streams.get(name)?;
        let hex = |most: u16| {
            move |text: &str| {
                u16::from_str_radix(text.trim_start_matches("0x"), 16).ok().filter(|&it| it <= most)
            }
        };
        let mac = |text: &str| ethernet::address(text).map(ethernet::spell);
        let ip = |text: &str| Some(text.parse::<IpAddr>().ok()?.to_string());
        let group = ["IP", "IPv6"].iter().find_map(|kind| read(stream, kind, ip, complain));
        Some(Address {
            destination: group.or_else(|| read(stream, "MAC-Address", mac, complain)),
            appid: read(stream, "APPID", hex(u16::MAX), complain),
            vlan: read(stream, "VLAN-ID", hex(4094), complain),
            priority: read(
                stream,
                "VLAN-PRIORITY",
                |it| it.parse().ok().filter(|&it| it < 8),
                complain,
            ),
            min_time_ns: time(stream, "MinTime", complain),
            max_time_ns: time(stream, "MaxTime", complain),
        })
    }
}

fn parameter<'a>(within: &'a Element, kind: &str) -> Option<&'a Element> {
    within.under(&["Address", "P"]).into_iter().find(|it| it.get("type").eq_ignore_ascii_case(kind))
}

fn read<T>(
    stream: &Element,
    kind: &str,
    parse: impl Fn(&str) -> Option<T>,
    complain: Complain<'_>,
) -> Option<T> {
    let Element { text, line, .. } = parameter(stream, kind)?;
    parse(text).or_else(|| {
        complain(*line, format!("its {kind} cannot be {text:?}"));
        None
    })
}

/// The schema fixes the unit at milliseconds, whether or not a file repeats that.
fn time(stream: &Element, name: &str, complain: Complain<'_>) -> Option<Nanos> {
    let element = stream.all(name).next()?;
    let is_usual = matches!(&*element.get("multiplier"), "" | "m");
    let millis = element.text.parse::<f64>().ok().filter(|it| is_usual && (0.0..1e9).contains(it));
    if millis.is_none() {
        complain(element.line, format!("its {name} is no number of milliseconds"));
    }
    Some(Nanos((millis? * 1e6).round() as u64))
}
