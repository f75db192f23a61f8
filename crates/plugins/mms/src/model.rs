//! The server's variables: one logical device, as MMS sees it.

use std::collections::BTreeMap;
use std::time::Duration;

use triptime_wire::ber::Writer;
use triptime_wire::data::{STRUCTURE, Value};
use triptime_wire::mms::Type;
use triptime_wire::mms::report::{option, options_value, trigger, triggers_value};
use triptime_wire::time::UtcTime;

use crate::MAX_PDU;

/// The logical device.
pub(crate) const DOMAIN: &str = "TRIPTIMELD0";
pub(crate) const DATA_SET: &str = "LLN0$Events";
/// Numbers the reports.
pub(crate) const COUNTER: &str = "GGIO1$ST$IntIn1$stVal";
/// Brings a report or a Read response to its size.
pub(crate) const PAYLOAD: &str = "GGIO1$ST$Payload$stVal";
pub(crate) const MEMBERS: [&str; 2] = [COUNTER, PAYLOAD];
/// The one setting that a client may write.
pub(crate) const SETTING: &str = "GGIO1$SP$SetPt1$setVal";

/// Each serves one client at a time.
pub(crate) const BLOCKS: [&str; 8] =
    ["urcb01", "urcb02", "urcb03", "urcb04", "urcb05", "urcb06", "urcb07", "urcb08"];
pub(crate) const DEFAULT_OPTIONS: u16 =
    option::SEQUENCE_NUMBER | option::TIME_STAMP | option::REASON;

/// A variable before it has its place.
enum Draft {
    Leaf(Type, Value),
    Branch(Vec<(&'static str, Draft)>),
}

fn branch(members: impl IntoIterator<Item = (&'static str, Draft)>) -> Draft {
    Draft::Branch(members.into_iter().collect())
}

fn flag(value: bool) -> Draft {
    Draft::Leaf(Type::Boolean, Value::Boolean(value))
}

fn integer(bits: u8, value: i64) -> Draft {
    Draft::Leaf(Type::Integer(bits), Value::Integer(value))
}

fn unsigned(bits: u8, value: u64) -> Draft {
    Draft::Leaf(Type::Unsigned(bits), Value::Unsigned(value))
}

fn text(most: i32, value: &str) -> Draft {
    Draft::Leaf(Type::VisibleString(-most), Value::VisibleString(value.into()))
}

/// A status value with its quality and time.
fn status(value: Draft) -> Draft {
    let quality =
        Draft::Leaf(Type::BitString(-13), Value::BitString { unused: 3, octets: vec![0, 0] });
    let time = Value::UtcTime(UtcTime::new(Duration::ZERO, UtcTime::ACCURACY_UNSTATED));
    branch([("stVal", value), ("q", quality), ("t", Draft::Leaf(Type::UtcTime, time))])
}

/// In the order of IEC 61850-8-1, which `reporting::Attribute` follows.
fn control_block(name: &str) -> Draft {
    branch([
        ("RptID", text(129, name)),
        ("RptEna", flag(false)),
        ("Resv", flag(false)),
        ("DatSet", text(129, &format!("{DOMAIN}/{DATA_SET}"))),
        ("ConfRev", unsigned(32, 1)),
        ("OptFlds", Draft::Leaf(Type::BitString(-10), options_value(DEFAULT_OPTIONS))),
        ("BufTm", unsigned(32, 0)),
        ("SqNum", unsigned(8, 0)),
        (
            "TrgOps",
            Draft::Leaf(
                Type::BitString(-6),
                triggers_value(trigger::DATA_CHANGE | trigger::INTERROGATION),
            ),
        ),
        ("IntgPd", unsigned(32, 0)),
        ("GI", flag(false)),
    ])
}

fn logical_nodes() -> [(&'static str, Draft); 3] {
    // As a mode, 1 is "on"; as a health, "OK".
    let fine = || status(integer(8, 1));
    let plate = branch([
        ("vendor", text(255, "triptime")),
        ("swRev", text(255, env!("CARGO_PKG_VERSION"))),
    ]);
    let payload = Draft::Leaf(Type::OctetString(-(MAX_PDU as i32)), Value::OctetString(Vec::new()));
    let lln0 = branch([
        ("ST", branch([("Mod", fine()), ("Beh", fine()), ("Health", fine())])),
        ("CF", branch([("Mod", branch([("ctlModel", integer(8, 0))]))])),
        ("DC", branch([("NamPlt", plate)])),
        ("RP", branch(BLOCKS.map(|name| (name, control_block(name))))),
    ]);
    let lphd = branch([
        ("ST", branch([("PhyHealth", fine()), ("Proxy", status(flag(false)))])),
        ("DC", branch([("PhyNam", branch([("vendor", text(255, "triptime"))]))])),
    ]);
    let ggio = branch([
        (
            "ST",
            branch([
                ("Beh", fine()),
                ("IntIn1", status(integer(32, 0))),
                ("Payload", status(payload)),
            ]),
        ),
        ("SP", branch([("SetPt1", branch([("setVal", integer(32, 0))]))])),
    ]);
    [("LLN0", lln0), ("LPHD1", lphd), ("GGIO1", ggio)]
}

/// A variable's place in the model. A structure's members follow it directly if they are leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Variable(pub(crate) usize);

struct Entry {
    of: Type,
    /// `None` for a structure.
    value: Option<Value>,
    members: Vec<Variable>,
}

pub(crate) struct Model {
    entries: Vec<Entry>,
    by_name: BTreeMap<String, Variable>,
}

impl Model {
    pub(crate) fn new() -> Self {
        let mut model = Self { entries: Vec::new(), by_name: BTreeMap::new() };
        for (name, node) in logical_nodes() {
            model.place(name.into(), node);
        }
        model
    }

    fn place(&mut self, name: String, draft: Draft) -> Variable {
        let variable = Variable(self.entries.len());
        match draft {
            Draft::Leaf(of, value) => {
                self.entries.push(Entry { of, value: Some(value), members: Vec::new() })
            }
            Draft::Branch(drafts) => {
                self.entries.push(Entry {
                    of: Type::Structure(Vec::new()),
                    value: None,
                    members: Vec::new(),
                });
                let placed: Vec<_> = drafts
                    .into_iter()
                    .map(|(part, draft)| (part, self.place(format!("{name}${part}"), draft)))
                    .collect();
                let of = Type::Structure(
                    placed
                        .iter()
                        .map(|&(part, member)| (part.into(), self.type_of(member).clone()))
                        .collect(),
                );
                self.entries[variable.0] = Entry {
                    of,
                    value: None,
                    members: placed.into_iter().map(|(_, member)| member).collect(),
                };
            }
        }
        self.by_name.insert(name, variable);
        variable
    }

    pub(crate) fn find(&self, item: &str) -> Option<Variable> {
        self.by_name.get(item).copied()
    }

    /// One of this module's own names.
    pub(crate) fn known(&self, item: &str) -> Variable {
        self.find(item).expect("the model has its own variables")
    }

    /// In the order of their names.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.by_name.keys().map(String::as_str)
    }

    pub(crate) fn type_of(&self, variable: Variable) -> &Type {
        &self.entries[variable.0].of
    }

    pub(crate) fn value(&self, leaf: Variable) -> &Value {
        self.entries[leaf.0].value.as_ref().expect("a leaf has a value")
    }

    pub(crate) fn value_mut(&mut self, leaf: Variable) -> &mut Value {
        self.entries[leaf.0].value.as_mut().expect("a leaf has a value")
    }

    pub(crate) fn encode(&self, variable: Variable, out: &mut Vec<u8>) {
        match &self.entries[variable.0] {
            Entry { value: Some(value), .. } => value.encode(out),
            Entry { members, .. } => out.nested(STRUCTURE, |out| {
                members.iter().for_each(|&member| self.encode(member, out))
            }),
        }
    }
}
