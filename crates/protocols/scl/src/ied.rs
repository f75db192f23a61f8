//! From each IED's elements to its control blocks. Names hold only within their IED.

use foldhash::{HashMap, HashMapExt};
use triptime_time::Nanos;

use crate::address::{Communication, Complain, MAX_ADDRESSES};
use crate::frequency::{self, Frequencies};
use crate::sampling::sampling;
use crate::subscriptions::{self, Declared};
use crate::templates::{Shape, Templates};
use crate::xml::{CONTROL_BLOCKS, Document, Element};
use crate::{
    Address, ControlBlock, DataSet, Error, FrequencySource, Kind, Reporting, Result, Station,
    Warning, size,
};

/// Ten times those of the largest stations.
const MAX_BLOCKS: usize = 200_000;

/// A logical node, and where it stands.
#[derive(Clone, Copy)]
struct Node<'a> {
    point: &'a Element,
    device: &'a Element,
    element: &'a Element,
}

impl Node<'_> {
    /// Such as `Q0XCBR1`.
    fn name(&self) -> String {
        self.element.get_each(["prefix", "lnClass", "inst"]).concat()
    }
}

struct Ied<'a, 'b> {
    element: &'a Element,
    /// By their logical device's `inst`, and their own name: the length of their reference, and their type.
    nodes: HashMap<(&'a str, String), (usize, &'a str)>,
    templates: &'b Templates<'a>,
    communication: &'b Communication<'a>,
    /// The network's frequency, and how that is known.
    frequency: (f64, FrequencySource),
    /// The frequency that it says it is made for.
    rated_hz: Option<f64>,
    /// The access points that offer another's server, by the name of that other.
    servers_at: HashMap<&'a str, Vec<&'a str>>,
}

/// Enters a document's control blocks in `station`, with a warning for each that is faulty or is left out.
pub(crate) fn enter_all<'a>(document: &'a Document, station: &mut Station) -> Result<()> {
    let root = &document.root;
    let templates = &Templates::new(root)?;
    let communication = &Communication::new(root);
    let frequencies = Frequencies::new(root);
    let mut declared = Vec::new();
    for element in root.all("IED") {
        let mut nodes = Vec::new();
        let mut servers_at = HashMap::<_, Vec<_>>::new();
        for point in element.all("AccessPoint") {
            for device in point.under(&["Server", "LDevice"]) {
                nodes.extend(device.children.iter().map(|element| Node { point, device, element }));
            }
            for other in point.all("ServerAt") {
                servers_at.entry(other.get("apName")).or_default().push(point.get("name"));
            }
        }
        let rated = |node: &Node<'a>| {
            frequency::rated(node.element).or_else(|| {
                frequency::hertz(templates.rated_frequency(node.element.get("lnType"))?)
            })
        };
        let is_transformer =
            |node: &&Node<'_>| matches!(node.element.get("lnClass"), "TCTR" | "TVTR");
        let has_samples =
            nodes.iter().any(|node| node.element.all("SampledValueControl").next().is_some());
        let rated_hz = has_samples
            .then(|| nodes.iter().filter(is_transformer).chain(&nodes).find_map(rated))
            .flatten();
        let frequency = frequencies.of_ied(element.get("name"), rated_hz);
        let mut ied = Ied {
            element,
            nodes: HashMap::new(),
            templates,
            communication,
            frequency,
            rated_hz,
            servers_at,
        };
        for &node in &nodes {
            let facts = (ied.path(node).len(), node.element.get("lnType"));
            ied.nodes.insert((node.device.get("inst"), node.name()), facts);
        }
        nodes.into_iter().try_for_each(|node| ied.enter(node, station, &mut declared))?;
    }
    enter_unlisted(root, &mut Vec::new(), station);
    for stray in &document.strays {
        let what = if stray.name == "FCDA" { "a data set's member" } else { "it" };
        station.warn_of(stray, format!("{what} is left out, since it is in another namespace than SCL's, or within a private element"));
    }
    station.warnings.extend(communication.unused());
    subscriptions::enter_all(root, &declared, station);
    Ok(())
}

/// Counts the control blocks that send nothing, and warns of any that is not in a server's logical node.
fn enter_unlisted(parent: &Element, path: &mut Vec<&'static str>, station: &mut Station) {
    for element in &parent.children {
        let is_in_place = || matches!(path[..], ["IED", "AccessPoint", "Server", "LDevice", _]);
        if matches!(element.name, "LogControl" | "SettingControl") {
            *station.silent_control_blocks.entry(element.name).or_default() += 1;
        } else if CONTROL_BLOCKS.contains(&element.name) && !is_in_place() {
            station.warn_of(
                element,
                "it is left out, since it is not in a logical node of a server".into(),
            );
        }
        if !element.children.is_empty() {
            path.push(element.name);
            enter_unlisted(element, path, station);
            path.pop();
        }
    }
}

impl Station {
    fn warn_of(&mut self, element: &Element, text: String) {
        let name = element.get(if element.name == "FCDA" { "doName" } else { "name" });
        self.warnings.push(Warning { line: element.line, control_block: name.into(), text });
    }
}

impl<'a> Ied<'a, '_> {
    /// Enters the control blocks of one logical node, and adds the elements of each to `declared`.
    fn enter(
        &self,
        node: Node<'a>,
        station: &mut Station,
        declared: &mut Vec<Declared<'a>>,
    ) -> Result<()> {
        let sets = HashMap::<_, _>::from_iter(
            node.element.all("DataSet").map(|set| (set.get("name"), set)),
        );
        let mut known = HashMap::new();
        for control in &node.element.children {
            if control.name == "GSEControl" && control.get("type").trim() == "GSSE" {
                station.warn_of(
                    control,
                    "it is left out, since it sends GSSE, which IEC 62351 does not secure".into(),
                );
                continue;
            }
            let mut faults = Vec::new();
            let Some(mut block) =
                self.block(node, control, &mut |line, text| faults.push((line, text)))
            else {
                continue;
            };
            let name = control.get("datSet");
            match known
                .entry(name)
                .or_insert_with(|| sets.get(&name).map(|set| self.data_set(node, set)))
            {
                Some(Ok(set)) => block.data_set = Some(set.clone()),
                Some(Err(fault)) => faults.push(fault.clone()),
                // A report control block may be left for a client to set up.
                None if name.is_empty() && block.kind == Kind::Report => {}
                None if name.is_empty() => faults.push((control.line, "it has no data set".into())),
                None => {
                    faults.push((control.line, format!("its logical node has no data set {name}")))
                }
            }
            block.unusable = faults
                .last()
                .filter(|_| block.data_set.is_none())
                .map(|(line, text)| format!("line {line}: {text}"));
            size::enter(&mut block, control);
            let warning =
                |(line, text)| Warning { line, control_block: block.reference.clone(), text };
            station.warnings.extend(faults.into_iter().map(warning));
            station.control_blocks.push(block);
            declared.push(Declared {
                node: node.element,
                control,
                data_set: sets.get(&name).copied(),
            });
            if station.control_blocks.len() > MAX_BLOCKS {
                return Err(Error::OverLimit(format!(
                    "it has more than the limit of {MAX_BLOCKS} control blocks"
                )));
            }
        }
        Ok(())
    }

    /// A node's reference.
    fn path(&self, node: Node<'_>) -> String {
        match node.device.get("ldName") {
            "" => {
                format!("{}{}/{}", self.element.get("name"), node.device.get("inst"), node.name())
            }
            own => format!("{own}/{}", node.name()),
        }
    }

    /// All but its data set and its sizes. `None` for any other element.
    fn block(
        &self,
        node: Node<'a>,
        control: &'a Element,
        complain: Complain<'_>,
    ) -> Option<ControlBlock> {
        let (kind, fc, id, listed_as) = match control.name {
            "GSEControl" => (Kind::Goose, "GO", "appID", "GSE"),
            "SampledValueControl" if matches!(control.get("multicast").trim(), "false" | "0") => {
                (Kind::Sv, "US", "smvID", "SMV")
            }
            "SampledValueControl" => (Kind::Sv, "MS", "smvID", "SMV"),
            "ReportControl" if control.is("buffered") => (Kind::Report, "BR", "rptID", ""),
            "ReportControl" => (Kind::Report, "RP", "rptID", ""),
            _ => return None,
        };
        let (ied, device, name) =
            (self.element.get("name"), node.device.get("inst"), control.get("name"));
        let own_point = node.point.get("name");
        let addresses = if kind == Kind::Report {
            let points = std::iter::once(&own_point)
                .chain(self.servers_at.get(&own_point).into_iter().flatten());
            points
                .take(MAX_ADDRESSES)
                .filter_map(|point| self.communication.of_server(ied, point))
                .collect()
        } else {
            let listed = [listed_as, ied, device, name];
            self.communication.of_stream(listed, own_point, complain)
        };
        let mut addresses = addresses.into_iter();
        let address: Address = addresses.next().unwrap_or_default();
        if kind != Kind::Report && address.destination.is_none() {
            complain(control.line, "it has no address in the Communication section".into());
        }
        let is_to_group =
            address.destination.as_ref().is_some_and(|destination| !destination.contains('-'));
        let is_said_to_be = control.all("Protocol").any(|protocol| protocol.text.starts_with("R-"));
        let millis = |name| Nanos::millis(control.number(name).unwrap_or(0).into());
        let routed = kind != Kind::Report && (is_to_group || is_said_to_be);
        let fc = match (routed, kind) {
            (true, Kind::Goose) => "RG",
            (true, _) => "RS",
            _ => fc,
        };
        // The first of a report's instances, which are numbered unless the file says otherwise.
        let is_indexed =
            kind == Kind::Report && !matches!(control.get("indexed").trim(), "false" | "0");
        let reference =
            format!("{}${fc}${name}{}", self.path(node), if is_indexed { "01" } else { "" });
        Some(ControlBlock {
            kind,
            ied: ied.into(),
            logical_device: device.into(),
            name: name.into(),
            line: control.line,
            id: Some(control.get(id))
                .filter(|name| !name.is_empty())
                .map_or(reference.clone(), Into::into),
            reference,
            conf_rev: control.number("confRev").unwrap_or(0),
            routed,
            address,
            further_addresses: addresses.collect(),
            fixed_offsets: kind == Kind::Goose && control.is("fixedOffs"),
            data_set: None,
            unusable: None,
            sampling: (kind == Kind::Sv)
                .then(|| sampling(control, self.frequency, self.rated_hz, complain)),
            reporting: (kind == Kind::Report).then(|| Reporting {
                buffered: control.is("buffered"),
                instances: control
                    .all("RptEnabled")
                    .find_map(|enabled| enabled.number("max"))
                    .unwrap_or(1),
                buffer_time_ns: millis("bufTime"),
                integrity_period_ns: millis("intgPd"),
            }),
            pdu_bytes: None,
            frame_bytes: None,
        })
    }

    /// A data set, or else its first fault, with the line.
    fn data_set(&self, node: Node<'a>, set: &'a Element) -> Result<DataSet, (u32, String)> {
        let (mut shapes, mut reference_bytes) = (Vec::new(), 0);
        for fcda in set.all("FCDA") {
            let [device, prefix, class, instance, object, attribute, fc, index] = fcda.get_each([
                "ldInst", "prefix", "lnClass", "lnInst", "doName", "daName", "fc", "ix",
            ]);
            let device = if device.is_empty() { node.device.get("inst") } else { device };
            let key = (device, [prefix, class, instance].concat());
            let path = || [object, attribute].join(".").trim_matches('.').to_owned();
            let path_len = object.len()
                + attribute.len()
                + usize::from(!object.is_empty() && !attribute.is_empty());
            let mut find = || {
                let (holder, node_type) = self.nodes.get(&key).ok_or_else(|| {
                    Error::Inconsistent("its IED has no such logical node".into())
                })?;
                reference_bytes += size::element((holder + "$FC$".len() + path_len) as u64);
                self.templates.member(node_type, [object, attribute], fc, !index.is_empty())
            };
            let fault = |why| {
                (fcda.line, format!("its data set's member {}/{}.{}: {why}", key.0, key.1, path()))
            };
            shapes.push(find().map_err(fault)?);
        }
        if shapes.is_empty() {
            return Err((set.line, "its data set is empty".into()));
        }
        let Shape { octets, fixed_octets, samples, layout } = Shape::row(&shapes);
        Ok(DataSet {
            reference: format!("{}${}", self.path(node), set.get("name")),
            members: shapes.len(),
            layout: layout
                .filter(|_| octets <= size::LONGEST_ROUTED)
                .map(|octets| octets.to_string()),
            bytes: octets,
            fixed_bytes: fixed_octets,
            sample_bytes: samples,
            reference_bytes,
        })
    }
}
