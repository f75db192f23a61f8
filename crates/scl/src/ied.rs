//! From each IED's elements to its control blocks. Names hold only within their IED.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Context, Result};
use triptime_measure::Nanos;

use crate::address::{Communication, Complain};
use crate::block::Warning;
use crate::templates::{Shape, Templates};
use crate::xml::Element;
use crate::{ControlBlock, DataSet, Kind, Reporting, Sampling, size};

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
    nodes: HashMap<(Cow<'a, str>, String), (usize, Cow<'a, str>)>,
    templates: &'b Templates<'a>,
    communication: &'b Communication<'a>,
    nominal_hz: f64,
}

pub(crate) fn control_blocks(root: &Element) -> Result<(Vec<ControlBlock>, Vec<Warning>)> {
    let (templates, communication) = (&Templates::new(root)?, &Communication::new(root));
    let stated = |level: &Element| level.get("nomFreq").trim().parse().ok().filter(|&it| it > 0.0);
    let nominal_hz =
        root.under(&["Substation", "VoltageLevel"]).into_iter().find_map(stated).unwrap_or(50.0);
    let (mut blocks, mut warnings) = (Vec::new(), Vec::new());
    for element in root.all("IED") {
        let mut all = Vec::new();
        for point in element.all("AccessPoint") {
            for device in point.under(&["Server", "LDevice"]) {
                all.extend(device.children.iter().map(|element| Node { point, device, element }));
            }
        }
        let mut ied = Ied { element, nodes: HashMap::new(), templates, communication, nominal_hz };
        for &node in &all {
            let facts = (ied.path(node).len(), node.element.get("lnType"));
            ied.nodes.insert((node.device.get("inst"), node.name()), facts);
        }
        for node in all {
            let sets = HashMap::<_, _>::from_iter(
                node.element.all("DataSet").map(|it| (it.get("name"), it)),
            );
            let mut known = HashMap::new();
            for control in &node.element.children {
                let mut faults = Vec::new();
                let Some(mut block) =
                    ied.block(node, control, &mut |line, text| faults.push((line, text)))
                else {
                    continue;
                };
                let name = control.get("datSet");
                let found = known
                    .entry(name.clone())
                    .or_insert_with(|| sets.get(&name).map(|set| ied.data_set(node, set)));
                match found {
                    Some(Ok(set)) => block.data_set = Some(set.clone()),
                    Some(Err(fault)) => faults.push(fault.clone()),
                    // A report control block may be left for a client to set up.
                    None if name.is_empty() && block.kind == Kind::Report => {}
                    None if name.is_empty() => {
                        faults.push((control.line, "it has no data set".into()))
                    }
                    None => faults
                        .push((control.line, format!("its logical node has no data set {name}"))),
                }
                size::enter(&mut block, control);
                let control_block = &block.reference;
                warnings.extend(faults.into_iter().map(|(line, text)| Warning {
                    line,
                    control_block: control_block.clone(),
                    text,
                }));
                blocks.push(block);
                anyhow::ensure!(
                    blocks.len() <= MAX_BLOCKS,
                    "it has more than the limit of {MAX_BLOCKS} control blocks"
                );
            }
        }
    }
    Ok((blocks, warnings))
}

impl<'a> Ied<'a, '_> {
    /// A node's reference.
    fn path(&self, node: Node<'_>) -> String {
        match &*node.device.get("ldName") {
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
            "GSEControl" if control.get("type") != "GSSE" => (Kind::Goose, "GO", "appID", "GSE"),
            "SampledValueControl" if control.get("multicast") == "false" => {
                (Kind::Sv, "US", "smvID", "SMV")
            }
            "SampledValueControl" => (Kind::Sv, "MS", "smvID", "SMV"),
            "ReportControl" if control.is("buffered") => (Kind::Report, "BR", "rptID", ""),
            "ReportControl" => (Kind::Report, "RP", "rptID", ""),
            _ => return None,
        };
        let (ied, device, name) =
            (self.element.get("name"), node.device.get("inst"), control.get("name"));
        let address = if kind == Kind::Report {
            self.communication.of_server(self.element, node.point)
        } else {
            let listed = [listed_as.into(), ied.clone(), device.clone(), name.clone()];
            let address = self.communication.of_stream(&listed, complain).unwrap_or_default();
            if address.destination.is_none() {
                complain(control.line, "it has no address in the Communication section".into());
            }
            address
        };
        let is_to_group = address.destination.as_ref().is_some_and(|it| !it.contains('-'));
        let is_said_to_be = control.all("Protocol").any(|it| it.text.starts_with("R-"));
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
                .filter(|it| !it.is_empty())
                .map_or(reference.clone(), Into::into),
            reference,
            conf_rev: control.number("confRev").unwrap_or(0),
            routed,
            address,
            data_set: None,
            sampling: (kind == Kind::Sv).then(|| self.sampling(control, complain)),
            reporting: (kind == Kind::Report).then(|| Reporting {
                buffered: control.is("buffered"),
                instances: control.all("RptEnabled").find_map(|it| it.number("max")).unwrap_or(1),
                buffer_time_ns: millis("bufTime"),
                integrity_period_ns: millis("intgPd"),
            }),
            pdu_bytes: None,
            frame_bytes: None,
        })
    }

    fn sampling(&self, control: &Element, complain: Complain<'_>) -> Sampling {
        let [asdus, rate] = ["nofASDU", "smpRate"].map(|name| {
            let number = control.number(name).filter(|&it| it > 0);
            if number.is_none() {
                complain(control.line, format!("its {name} cannot be {:?}", control.get(name)));
            }
            number
        });
        let (samples, nominal_hz) = match (&*control.get("smpMod"), rate.map(f64::from)) {
            ("SecPerSmp", rate) => (rate.map(f64::recip), None),
            ("SmpPerSec", rate) => (rate, None),
            ("", Some(rate @ 1000.0..)) => {
                complain(
                    control.line,
                    format!(
                        "it has no smpMod, and {rate} is taken for samples a second, not a period"
                    ),
                );
                (Some(rate), None)
            }
            (_, rate) => (rate.map(|it| it * self.nominal_hz), Some(self.nominal_hz)),
        };
        let mut options = Vec::new();
        for (option, member) in [
            ("dataSet", "datSet"),
            ("refreshTime", "refrTm"),
            ("sampleRate", "smpRate"),
            ("synchSourceId", "gmIdentity"),
        ] {
            options.extend(control.all("SmvOpts").any(|it| it.is(option)).then_some(member));
        }
        if options.contains(&"smpRate") && nominal_hz.is_none() {
            options.push("smpMod");
        }
        let asdus = asdus.unwrap_or(1);
        Sampling {
            asdus,
            frames_per_s: samples.map(|it| it / f64::from(asdus)),
            nominal_hz,
            options,
        }
    }

    /// Or else its first fault, with the line.
    fn data_set(&self, node: Node<'a>, set: &'a Element) -> Result<DataSet, (u32, String)> {
        let (mut shapes, mut reference_bytes) = (Vec::new(), 0);
        for fcda in set.all("FCDA") {
            let [device, prefix, class, instance, object, attribute, fc, index] = fcda.get_each([
                "ldInst", "prefix", "lnClass", "lnInst", "doName", "daName", "fc", "ix",
            ]);
            let device = if device.is_empty() { node.device.get("inst") } else { device };
            let key = (device, [prefix, class, instance].concat());
            let path = || [&*object, &attribute].join(".").trim_matches('.').to_owned();
            let mut find = || {
                let (holder, node_type) =
                    self.nodes.get(&key).context("its IED has no such logical node")?;
                reference_bytes += size::element((holder + "$FC$".len() + path().len()) as u64);
                self.templates.member(
                    node_type.clone(),
                    [&object, &attribute],
                    &fc,
                    !index.is_empty(),
                )
            };
            let fault = |why| {
                (fcda.line, format!("its data set's member {}/{}.{}: {why}", key.0, key.1, path()))
            };
            shapes.push(find().map_err(fault)?);
        }
        if shapes.is_empty() {
            return Err((set.line, "its data set is empty".into()));
        }
        let Shape { octets, samples, layout } = Shape::row(&shapes);
        Ok(DataSet {
            reference: format!("{}${}", self.path(node), set.get("name")),
            members: shapes.len(),
            layout: layout.filter(|_| octets <= size::LONGEST_ROUTED).map(|it| it.to_string()),
            bytes: octets,
            sample_bytes: samples,
            reference_bytes,
        })
    }
}
