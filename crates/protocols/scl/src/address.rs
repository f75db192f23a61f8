//! The Communication section.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::net::IpAddr;

use triptime_framing::ethernet;
use triptime_time::Nanos;

use crate::xml::Element;
use crate::{Address, Warning};

/// No IED has so many access points.
pub(crate) const MAX_ADDRESSES: usize = 16;

/// Is told of a fault, and the line where it stands.
pub(crate) type Complain<'a> = &'a mut dyn FnMut(u32, String);

/// A GSE or SMV element's own name, and its control block's IED, logical device and name.
pub(crate) type StreamName<'a> = [&'a str; 4];

/// A GSE or SMV element, and where it stands.
struct Listing<'a> {
    subnetwork: &'a str,
    access_point: &'a str,
    element: &'a Element,
}

pub(crate) struct Communication<'a> {
    streams: HashMap<StreamName<'a>, Vec<Listing<'a>>>,
    /// The names of those that a control block has asked for.
    used: RefCell<HashSet<StreamName<'a>>>,
    /// By IED and access point.
    servers: HashMap<[&'a str; 2], &'a Element>,
}

impl<'a> Communication<'a> {
    pub(crate) fn new(root: &'a Element) -> Self {
        let mut streams = HashMap::<_, Vec<_>>::new();
        let mut servers = HashMap::new();
        for (subnetwork, point) in connections(root) {
            servers.entry([point.get("iedName"), point.get("apName")]).or_insert(point);
            for stream in point.all("GSE").chain(point.all("SMV")) {
                let name =
                    [stream.name, point.get("iedName"), stream.get("ldInst"), stream.get("cbName")];
                streams.entry(name).or_default().push(Listing {
                    subnetwork,
                    access_point: point.get("apName"),
                    element: stream,
                });
            }
        }
        Self { streams, used: RefCell::default(), servers }
    }

    /// A server's address at one of its access points, if the section gives it one.
    pub(crate) fn of_server(&self, ied: &'a str, point: &'a str) -> Option<Address> {
        let connected = self.servers.get(&[ied, point])?;
        let ip = parameter(connected, "IP").or_else(|| parameter(connected, "IPv6"))?;
        Some(Address {
            access_point: Some(point.into()),
            line: ip.line,
            destination: Some(ip.text.clone()),
            ..Address::default()
        })
    }

    /// A stream's addresses, with the one at its server's own access point first.
    pub(crate) fn of_stream(
        &self,
        name: StreamName<'a>,
        own_point: &str,
        complain: Complain<'_>,
    ) -> Vec<Address> {
        let Some(all) = self.streams.get(&name) else { return Vec::new() };
        self.used.borrow_mut().insert(name);
        if let Some(listing) = all.get(MAX_ADDRESSES) {
            complain(
                listing.element.line,
                format!(
                    "it has more than the limit of {MAX_ADDRESSES} addresses, and the rest are left out"
                ),
            );
        }
        let mut listed = Vec::from_iter(all.iter().take(MAX_ADDRESSES));
        listed.sort_by_key(|listing| listing.access_point != own_point);
        listed.into_iter().map(|listing| address(listing, complain)).collect()
    }

    /// A warning for each address that no control block has asked for.
    pub(crate) fn unused(&self) -> Vec<Warning> {
        let used = self.used.borrow();
        let unused = self.streams.iter().filter(|(name, _)| !used.contains(*name));
        let warning = |([element, ied, device, name], listed): (
            &StreamName<'_>,
            &Vec<Listing<'_>>,
        )| Warning {
            line: listed[0].element.line,
            control_block: format!("{ied}/{device}/{name}"),
            text: format!(
                "this {element} element gives it an address, but the file has no such control block"
            ),
        };
        unused.map(warning).collect()
    }
}

/// Each ConnectedAP, with its SubNetwork's name.
pub(crate) fn connections(root: &Element) -> impl Iterator<Item = (&str, &Element)> {
    root.under(&["Communication", "SubNetwork"]).into_iter().flat_map(|subnetwork| {
        subnetwork.all("ConnectedAP").map(|point| (subnetwork.get("name"), point))
    })
}

fn address(listing: &Listing<'_>, complain: Complain<'_>) -> Address {
    let stream = listing.element;
    let hex = |most: u16| {
        move |text: &str| {
            let digits = text.trim_start_matches("0x").trim_start_matches("0X");
            u16::from_str_radix(digits, 16).ok().filter(|&number| number <= most)
        }
    };
    let mac = |text: &str| ethernet::address(text).map(ethernet::spell);
    let ip = |text: &str| Some(text.parse::<IpAddr>().ok()?.to_string());
    let priority = |text: &str| text.parse().ok().filter(|&priority| priority < 8);
    let routed = ["IP", "IPv6"].iter().find_map(|kind| read(stream, kind, ip, complain));
    Address {
        access_point: Some(listing.access_point.to_string()),
        subnetwork: Some(listing.subnetwork.to_string()),
        line: stream.line,
        destination: routed.or_else(|| read(stream, "MAC-Address", mac, complain)),
        appid: read(stream, "APPID", hex(u16::MAX), complain),
        vlan: read(stream, "VLAN-ID", hex(4094), complain),
        priority: read(stream, "VLAN-PRIORITY", priority, complain),
        min_time_ns: time(stream, "MinTime", complain),
        max_time_ns: time(stream, "MaxTime", complain),
    }
}

fn parameter<'a>(within: &'a Element, kind: &str) -> Option<&'a Element> {
    within
        .under(&["Address", "P"])
        .into_iter()
        .find(|parameter| parameter.get("type").eq_ignore_ascii_case(kind))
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

/// The schema's default multiplier is milli. An empty one stands for 1, so the time is in seconds.
fn time(stream: &Element, name: &str, complain: Complain<'_>) -> Option<Nanos> {
    let element = stream.all(name).next()?;
    let nanos_each = match element.get("multiplier").trim() {
        "" if element.has("multiplier") => Some(1e9),
        "" | "m" => Some(1e6),
        "mu" | "u" | "µ" | "μ" => Some(1e3),
        _ => None,
    };
    let nanos =
        element.text.parse::<f64>().ok().zip(nanos_each).map(|(number, each)| number * each);
    let nanos = nanos.filter(|nanos| (0.0..1e15).contains(nanos));
    if nanos.is_none() {
        complain(element.line, format!("its {name} is not a number of seconds or milliseconds"));
    }
    Some(Nanos(nanos?.round() as u64))
}
