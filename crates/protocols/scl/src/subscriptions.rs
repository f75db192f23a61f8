//! Which IED subscribes to which GOOSE or Sampled Values.
//!
//! A file says so in two places: in the subscriber's ExtRefs, and in a control block's IEDNames.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use crate::xml::Element;
use crate::{ControlBlock, Kind, Station, Warning};

/// One IED takes the messages of one control block.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Subscription {
    /// The IED's name.
    pub subscriber: String,
    /// The control block's reference.
    pub control_block: String,
    /// The control block's place among the file's.
    #[serde(skip)]
    pub block: usize,
}

/// The elements that a control block was read from.
pub(crate) struct Declared<'a> {
    pub(crate) node: &'a Element,
    pub(crate) control: &'a Element,
    pub(crate) data_set: Option<&'a Element>,
}

/// A logical node's device and name, and the first name of a data object in it.
type DataObject = (String, String, String);

/// For each data object: the control blocks that carry a part of it, with that part's full name.
type Carriers = HashMap<DataObject, Vec<(usize, String)>>;

/// Finds the control blocks that an ExtRef leads to.
struct Sources<'a> {
    blocks: &'a [ControlBlock],
    declared: &'a [Declared<'a>],
    /// The places of each IED's control blocks.
    by_ied: HashMap<&'a str, Vec<usize>>,
    /// The places of the control blocks with this IED and name.
    by_name: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// For the IEDs whose data has been asked for so far.
    carriers: HashMap<String, Carriers>,
}

/// Enters the file's subscriptions in `station`, with a warning for each binding that leads nowhere.
/// `declared` has an entry for each of its control blocks.
pub(crate) fn enter_all(root: &Element, declared: &[Declared<'_>], station: &mut Station) {
    let names = HashSet::<&str>::from_iter(root.all("IED").map(|ied| ied.get("name")));
    let blocks = &station.control_blocks;
    let mut sources = Sources::new(blocks, declared);
    let mut pairs = BTreeSet::new();

    for ied in root.all("IED") {
        let subscriber = ied.get("name");
        for input in inputs(ied) {
            let publisher = input.get("iedName");
            let publisher = publisher.trim();
            // These come by MMS, or from within the IED.
            if matches!(service(input).trim(), "Poll" | "Report")
                || ["@", subscriber].contains(&publisher)
            {
                continue;
            }
            let (found, fault) = match names.contains(publisher) {
                true => sources.of(publisher, input),
                false => (Vec::new(), Some(format!("the file has no IED {publisher}"))),
            };
            pairs.extend(found.into_iter().map(|block| (block, subscriber.to_string())));
            station.warnings.extend(fault.map(|text| Warning {
                line: input.line,
                control_block: format!("an ExtRef of {subscriber}"),
                text,
            }));
        }
    }

    for (place, (block, Declared { control, .. })) in blocks.iter().zip(declared).enumerate() {
        for named in
            control.all("IEDName").filter(|named| !["@", &block.ied].contains(&&*named.text))
        {
            if names.contains(&*named.text) {
                pairs.insert((place, named.text.clone()));
            } else {
                station.warnings.push(Warning {
                    line: named.line,
                    control_block: block.reference.clone(),
                    text: format!(
                        "it names the subscriber {:?}, and the file has no such IED",
                        named.text
                    ),
                });
            }
        }
    }

    let of_streams = pairs.into_iter().filter(|&(block, _)| blocks[block].kind != Kind::Report);
    station.subscriptions = Vec::from_iter(of_streams.map(|(block, subscriber)| Subscription {
        subscriber,
        control_block: blocks[block].reference.clone(),
        block,
    }));
}

/// An IED's ExtRefs. A client's logical nodes stand in an access point without a server.
fn inputs(ied: &Element) -> impl Iterator<Item = &Element> {
    let holders = [ied.under(&["AccessPoint", "Server", "LDevice"]), ied.under(&["AccessPoint"])];
    let nodes = holders.into_iter().flatten().flat_map(|holder| &holder.children);
    nodes.flat_map(|node| node.under(&["Inputs", "ExtRef"]))
}

/// The service that an ExtRef was bound to, or else the one that its IED expects. It may be empty.
fn service(input: &Element) -> &str {
    let [bound, expected] = input.get_each(["serviceType", "pServT"]);
    if bound.trim().is_empty() { expected } else { bound }
}

/// The data that an FCDA or an ExtRef names: its data object, and its full name within the logical node.
fn data(element: &Element, usual_device: &str) -> (DataObject, String) {
    let [device, prefix, class, instance, object, attribute] =
        element.get_each(["ldInst", "prefix", "lnClass", "lnInst", "doName", "daName"]);
    let device = if device.is_empty() { usual_device } else { device };
    let first_name = object.split(['.', '(']).next().unwrap_or_default();
    let full_name = [object, attribute].join(".").trim_matches('.').into();
    ((device.into(), [prefix, class, instance].concat(), first_name.into()), full_name)
}

/// Whether one name is the other, or names a part of it.
fn overlap(one: &str, other: &str) -> bool {
    let is_within = |part: &str, whole: &str| {
        part.strip_prefix(whole).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '(']))
    };
    is_within(one, other) || is_within(other, one)
}

impl<'a> Sources<'a> {
    fn new(blocks: &'a [ControlBlock], declared: &'a [Declared<'a>]) -> Self {
        let (mut by_ied, mut by_name) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (place, block) in blocks.iter().enumerate() {
            by_ied.entry(&*block.ied).or_default().push(place);
            by_name.entry((&*block.ied, &*block.name)).or_default().push(place);
        }
        Self { blocks, declared, by_ied, by_name, carriers: HashMap::new() }
    }

    /// The control blocks of `publisher` that an ExtRef leads to, and what is wrong with it.
    fn of(&mut self, publisher: &str, input: &Element) -> (Vec<usize>, Option<String>) {
        let name = input.get("srcCBName");
        let name = name.trim();
        if let Some(named) = self.named(publisher, name, input) {
            return (vec![named], None);
        }
        let carrying = self.carrying(publisher, input);
        let ((device, node, _), full_name) = data(input, "");
        let no_block = format!("{publisher} has no control block {name}");
        let no_data = format!("no control block of {publisher} sends {device}/{node}.{full_name}");
        let fault = match (name, carrying.first()) {
            ("", Some(_)) => None,
            ("", None) => Some(no_data),
            (_, Some(&first)) => Some(format!(
                "{no_block}, so it is bound by its data to {}",
                self.blocks[first].reference
            )),
            (_, None) => Some(format!("{no_block}, and {no_data}")),
        };
        (carrying, fault)
    }

    /// The control block that an ExtRef of Edition 2 names.
    fn named(&self, publisher: &str, name: &str, input: &Element) -> Option<usize> {
        let [device, data_device, prefix, class, instance] =
            input.get_each(["srcLDInst", "ldInst", "srcPrefix", "srcLNClass", "srcLNInst"]);
        let device = if device.is_empty() { data_device } else { device };
        let node = [prefix, if class.is_empty() { "LLN0" } else { class }, instance].concat();
        self.by_name.get(&(publisher, name))?.iter().copied().find(|&place| {
            self.blocks[place].logical_device == device
                && self.declared[place].node.get_each(["prefix", "lnClass", "inst"]).concat()
                    == node
        })
    }

    /// The control blocks whose data sets hold an ExtRef's data, which is how Edition 1 binds.
    fn carrying(&mut self, publisher: &str, input: &Element) -> Vec<usize> {
        if !self.carriers.contains_key(publisher) {
            self.carriers.insert(publisher.into(), self.carriers_in(publisher));
        }
        let wanted_kind = match service(input).trim() {
            "GOOSE" => Some(Kind::Goose),
            "SMV" => Some(Kind::Sv),
            _ => None,
        };
        let ((device, node, object), full_name) = data(input, "");
        // A member without a data object stands for its whole logical node.
        let objects = [object, String::new()].map(|object| (device.clone(), node.clone(), object));
        let members =
            objects.iter().filter_map(|object| self.carriers[publisher].get(object)).flatten();
        let fitting = members.filter(|(place, member)| {
            (member.is_empty() || overlap(member, &full_name))
                && wanted_kind.is_none_or(|kind| kind == self.blocks[*place].kind)
        });
        fitting.map(|&(place, _)| place).collect()
    }

    fn carriers_in(&self, publisher: &str) -> Carriers {
        let mut carriers = Carriers::new();
        for &place in self.by_ied.get(publisher).into_iter().flatten() {
            for member in self.declared[place].data_set.iter().flat_map(|set| set.all("FCDA")) {
                let (object, full_name) = data(member, &self.blocks[place].logical_device);
                carriers.entry(object).or_default().push((place, full_name));
            }
        }
        carriers
    }
}
