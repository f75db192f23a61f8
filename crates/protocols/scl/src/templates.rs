//! From a data type to what its values take on the wire.
//!
//! Nothing is ever expanded: each type is summed up once, so a type that doubles at every level
//! costs no more than any other.

use std::cell::RefCell;
use std::rc::Rc;

use foldhash::{HashMap, HashMapExt};

use crate::xml::Element;
use crate::{Error, Result};

/// Real types stay under 8.
const MAX_DEPTH: usize = 64;
/// No frame holds what takes more than this to describe.
const LONGEST_LAYOUT: usize = 32 << 10;

/// Each `bType`: its word in a scenario's `data_set`, its content in BER at its widest, and its octets
/// among a Sampled Values ASDU's samples.
fn basic(name: &str) -> Option<(String, u64, Option<u64>)> {
    let sized = |word: &str, octets: u64| (format!("{word}({octets})"), octets, None);
    let bits = |count: u64| (format!("bit-string({count})"), 1 + count.div_ceil(8), Some(4));
    let (word, content, sample) = match name {
        "BOOLEAN" => ("boolean", 1, 1),
        "Enum" => ("enum", 1, 4),
        "INT8" => ("int8", 1, 1),
        "INT16" => ("int16", 2, 2),
        "INT24" => ("int24", 3, 3),
        "INT32" => ("int32", 4, 4),
        "INT64" => ("int64", 8, 8),
        "INT8U" => ("uint8", 2, 1),
        "INT16U" => ("uint16", 3, 2),
        "INT24U" => ("uint24", 4, 3),
        "INT32U" => ("uint32", 5, 4),
        "FLOAT32" => ("float32", 5, 4),
        "FLOAT64" => ("float64", 9, 8),
        "Quality" => ("quality", 3, 4),
        "Dbpos" | "Tcmd" | "Check" => ("double-point", 2, 4),
        "Timestamp" => ("timestamp", 8, 8),
        "EntryTime" => ("entry-time", 6, 6),
        "TrgOps" => return Some(bits(6)),
        "OptFlds" => return Some(bits(10)),
        "SvOptFlds" => return Some(bits(5)),
        "LogOptFlds" => return Some(bits(1)),
        "EntryID" => return Some(sized("octet-string", 8)),
        "ObjRef" => return Some(sized("visible-string", 129)),
        "Currency" => return Some(sized("visible-string", 3)),
        // Edition 1's widest integer, which later editions dropped.
        "INT128" => return Some(sized("octet-string", 16)),
        _ => {
            // A character of UTF-8 takes up to four octets.
            let kinds = [
                ("VisString", "visible-string", 1),
                ("Unicode", "unicode-string", 4),
                ("Octet", "octet-string", 1),
            ];
            let length =
                |prefix| name.strip_prefix(prefix)?.parse::<u8>().ok().filter(|&length| length > 0);
            return kinds.iter().find_map(|&(prefix, word, each)| {
                Some(sized(word, each * u64::from(length(prefix)?)))
            });
        }
    };
    Some((word.into(), content, Some(sample)))
}

/// Some values in a row.
#[derive(Clone, Debug)]
pub(crate) struct Shape {
    /// In BER, with each at its widest.
    pub(crate) octets: u64,
    /// In a GOOSE message with fixed offsets.
    pub(crate) fixed_octets: u64,
    /// As samples, if each has a fixed width.
    pub(crate) samples: Option<u64>,
    /// As a scenario's `data_set`, unless that would be too long for any use.
    pub(crate) layout: Option<Rc<str>>,
}

impl Shape {
    pub(crate) fn row(shapes: &[Self]) -> Self {
        let (mut words, mut length) = (Vec::new(), 0);
        let described = shapes.chunk_by(|one, other| one.layout == other.layout).all(|alike| {
            let Some(layout) = &alike[0].layout else { return false };
            length += layout.len();
            words.push(if alike.len() > 1 {
                format!("{} * {layout}", alike.len())
            } else {
                layout.to_string()
            });
            length <= LONGEST_LAYOUT
        });
        Self {
            octets: shapes.iter().fold(0, |sum, shape| sum.saturating_add(shape.octets)),
            fixed_octets: shapes
                .iter()
                .fold(0, |sum, shape| sum.saturating_add(shape.fixed_octets)),
            samples: shapes.iter().try_fold(0, |sum: u64, shape| sum.checked_add(shape.samples?)),
            layout: described.then(|| words.join(", ").into()),
        }
    }

    /// A structure of these, or an array of so many.
    fn enclosed(&self, count: Option<u64>) -> Self {
        let layout = self.layout.as_ref().map(|inner| match count {
            Some(count) => format!("[{count} * {inner}]").into(),
            None => format!("{{{inner}}}").into(),
        });
        let count = count.unwrap_or(1);
        let samples = self.samples.and_then(|samples| samples.checked_mul(count));
        let [octets, fixed_octets] = [self.octets, self.fixed_octets]
            .map(|each| crate::size::element(each.saturating_mul(count)));
        Self { octets, fixed_octets, samples, layout }
    }
}

/// A DO, SDO, DA or BDA.
struct Member<'a> {
    element: &'a Element,
    name: &'a str,
    fc: &'a str,
    /// The type that it is made of, unless that is a basic one.
    made_of: Option<Id<'a>>,
}

/// A type's element and id.
type Id<'a> = (&'static str, &'a str);

struct Type<'a> {
    members: Vec<Member<'a>>,
    places: HashMap<&'a str, usize>,
}

pub(crate) struct Templates<'a> {
    types: HashMap<Id<'a>, Type<'a>>,
    /// The octets of each EnumType's widest value, by its id.
    enum_octets: HashMap<&'a str, u64>,
    /// By type and functional constraint. `None` if it has nothing under that.
    known: RefCell<HashMap<(Id<'a>, &'a str), Option<Shape>>>,
}

impl<'a> Templates<'a> {
    pub(crate) fn new(root: &'a Element) -> Result<Self> {
        let member = |element: &'a Element| {
            let kind = match element.name {
                "DO" | "SDO" => Some("DOType"),
                _ => (element.get("bType") == "Struct").then_some("DAType"),
            };
            let made_of = kind.map(|kind| (kind, element.get("type")));
            Member { element, name: element.get("name"), fc: element.get("fc"), made_of }
        };
        let of = |element: &'a Element| {
            let members = Vec::from_iter(element.children.iter().map(member));
            let places =
                members.iter().enumerate().map(|(place, member)| (member.name, place)).collect();
            ((element.name, element.get("id")), Type { members, places })
        };
        let definitions = root.all("DataTypeTemplates").flat_map(|templates| &templates.children);
        let (enums, all): (Vec<_>, Vec<_>) =
            definitions.partition(|definition| definition.name == "EnumType");
        let this = Self {
            types: all.iter().copied().map(of).collect(),
            enum_octets: enums
                .into_iter()
                .map(|definition| (definition.get("id"), widest_value(definition)))
                .collect(),
            known: RefCell::default(),
        };
        let mut depths = HashMap::new();
        for element in all {
            this.depth(&(element.name, element.get("id")), 0, &mut depths)?;
        }
        Ok(this)
    }

    /// How many levels a type has. `depths` holds `None` for those that are being looked into.
    fn depth(
        &self,
        id: &Id<'a>,
        above: usize,
        depths: &mut HashMap<Id<'a>, Option<usize>>,
    ) -> Result<usize> {
        if let Some(Some(known)) = depths.get(id) {
            return Ok(*known);
        }
        depths.insert(*id, None);
        let mut most = 0;
        for member in self.types.get(id).iter().flat_map(|found| &found.members) {
            let (Some(inner), line) = (&member.made_of, member.element.line) else { continue };
            if depths.get(inner) == Some(&None) {
                return Err(Error::Inconsistent(format!(
                    "line {line}: the type {} is cyclic: it contains itself",
                    inner.1
                )));
            }
            most =
                most.max(if above < MAX_DEPTH { self.depth(inner, above + 1, depths)? } else { 1 });
            if above + most >= MAX_DEPTH {
                return Err(Error::OverLimit(format!(
                    "line {line}: types nest deeper than the limit of {MAX_DEPTH}"
                )));
            }
        }
        depths.insert(*id, Some(most + 1));
        Ok(most + 1)
    }

    /// What an FCDA picks out of a logical node of this type.
    pub(crate) fn member(
        &self,
        node_type: &'a str,
        [object, attribute]: [&str; 2],
        fc: &'a str,
        mut has_index: bool,
    ) -> Result<Shape> {
        has_index &= !object.contains('(') && !attribute.contains('(');
        let (mut id, mut last) = (Some(("LNodeType", node_type)), None);
        for step in object.split('.').chain(attribute.split('.')).filter(|part| !part.is_empty()) {
            let (name, index) = step.split_once('(').unwrap_or((step, ""));
            let within = self.find(id.as_ref().ok_or_else(|| {
                Error::Inconsistent(format!("there is nothing such as {name} within a basic type"))
            })?)?;
            let place = within
                .places
                .get(name)
                .ok_or_else(|| Error::Inconsistent(format!("its type has no {name}")))?;
            let member = &within.members[*place];
            if !member.fc.is_empty() && member.fc != fc {
                return Err(Error::Inconsistent(format!(
                    "{name} has the functional constraint {}, and not {fc}",
                    member.fc
                )));
            }
            let count = count(member, within)?;
            let is_element =
                count.is_some() && (!index.is_empty() || std::mem::take(&mut has_index));
            (id, last) = (member.made_of, Some((member, count.filter(|_| !is_element))));
        }
        let shape = match (last, &id) {
            (Some((member, count)), _) => self.shape(member, count, fc)?,
            (None, Some(id)) => self.structure(id, fc)?,
            (None, None) => None,
        };
        shape.ok_or_else(|| {
            Error::Inconsistent(format!(
                "it has no attribute under the functional constraint {fc:?}"
            ))
        })
    }

    /// The value that a logical node's type gives to its `HzRtg`, for every node of that type.
    pub(crate) fn rated_frequency(&self, node_type: &'a str) -> Option<&'a str> {
        let member = |id: &Id<'a>, name: &str| {
            let within = self.types.get(id)?;
            Some(&within.members[*within.places.get(name)?])
        };
        let setting = member(&("LNodeType", node_type), "HzRtg")?;
        let magnitude = member(setting.made_of.as_ref()?, "setMag")?.made_of.as_ref()?;
        let value = ["f", "i"]
            .into_iter()
            .find_map(|name| member(magnitude, name)?.element.all("Val").next())?;
        Some(&value.text)
    }

    fn find(&self, id: &Id<'a>) -> Result<&Type<'a>> {
        self.types
            .get(id)
            .ok_or_else(|| Error::Inconsistent(format!("there is no {} {:?}", id.0, id.1)))
    }

    fn shape(&self, member: &Member<'a>, count: Option<u64>, fc: &'a str) -> Result<Option<Shape>> {
        let one = match &member.made_of {
            Some(id) => self.structure(id, fc)?,
            None => {
                let name = member.element.get("bType");
                let Some((mut word, mut content, samples)) = basic(name) else {
                    return Err(Error::Inconsistent(format!("the bType {name:?} is unknown")));
                };
                if name == "Enum"
                    && let Some(&octets @ 2..) = self.enum_octets.get(&member.element.get("type"))
                {
                    word = format!("int{}", 8 * octets);
                    content = octets;
                }
                // With fixed offsets, a signed number has one octet more, as an unsigned one has.
                let is_signed = name == "Enum" || word.starts_with("int");
                Some(Shape {
                    octets: crate::size::element(content),
                    fixed_octets: crate::size::element(content + u64::from(is_signed)),
                    samples,
                    layout: Some(word.into()),
                })
            }
        };
        Ok(one.map(|one| if count.is_some() { one.enclosed(count) } else { one }))
    }

    fn structure(&self, id: &Id<'a>, fc: &'a str) -> Result<Option<Shape>> {
        let key = (*id, fc);
        if let Some(known) = self.known.borrow().get(&key) {
            return Ok(known.clone());
        }
        let (within, mut shapes) = (self.find(id)?, Vec::new());
        for member in within.members.iter().filter(|member| member.fc.is_empty() || member.fc == fc)
        {
            shapes.extend(self.shape(member, count(member, within)?, fc)?);
        }
        let shape = (!shapes.is_empty()).then(|| Shape::row(&shapes).enclosed(None));
        self.known.borrow_mut().insert(key, shape.clone());
        Ok(shape)
    }
}

/// The octets of an EnumType's widest value, as a signed integer in BER.
fn widest_value(definition: &Element) -> u64 {
    let values =
        definition.all("EnumVal").filter_map(|value| value.get("ord").trim().parse::<i32>().ok());
    let octets = |value: i32| {
        u64::from(
            (if value < 0 { !value } else { value }).checked_ilog2().map_or(0, |top| top + 1) / 8
                + 1,
        )
    };
    values.map(octets).max().unwrap_or(1)
}

/// An array's length: a number, or since Edition 2 the name of an attribute beside it.
fn count(member: &Member<'_>, within: &Type<'_>) -> Result<Option<u64>> {
    let stated = member.element.get("count");
    let beside = within
        .places
        .get(stated.trim())
        .and_then(|&place| within.members[place].element.all("Val").next());
    match beside.map_or(stated.trim(), |value| &value.text) {
        "" | "0" => Ok(None),
        number => Ok(Some(number.parse().ok().ok_or_else(|| {
            Error::Inconsistent(format!(
                "the length of the array {} is {stated}, to which its type gives no value",
                member.name
            ))
        })?)),
    }
}
