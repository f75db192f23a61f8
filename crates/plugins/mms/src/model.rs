//! The server's variables: one logical device, as MMS sees it.

use std::collections::BTreeMap;
use std::time::Duration;

use triptime_wire::ber::Writer;
use triptime_wire::data::{STRUCTURE, Value};
use triptime_wire::mms::Type;
use triptime_wire::mms::report::{entry_time, option, options_value, trigger, triggers_value};
use triptime_wire::time::UtcTime;

use crate::MAX_PDU;
use crate::control::{ControlModel, SELECTION_LASTS};

/// The logical device.
pub(crate) const DOMAIN: &str = "TRIPTIMELD0";
pub(crate) const DATA_SET: &str = "LLN0$Events";
/// Numbers the reports.
pub(crate) const COUNTER: &str = "GGIO1$ST$IntIn1$stVal";
/// Brings a report or a Read response to its size.
pub(crate) const PAYLOAD: &str = "GGIO1$ST$Payload$stVal";
/// The one setting that a client may write.
pub(crate) const SETTING: &str = "GGIO1$SP$SetPt1$setVal";

const UNBUFFERED_OPTIONS: u16 = option::SEQUENCE_NUMBER | option::TIME_STAMP | option::REASON;
/// Of these, an unbuffered report leaves out what it does not have.
pub(crate) const BUFFERED_OPTIONS: u16 =
    UNBUFFERED_OPTIONS | option::BUFFER_OVERFLOW | option::ENTRY_ID;

/// How much of everything a server has. Each control block serves one client at a time.
#[derive(Clone, Debug)]
pub(crate) struct Layout {
    pub(crate) unbuffered_blocks: usize,
    pub(crate) buffered_blocks: usize,
    /// The entries that each buffered block holds.
    pub(crate) buffer: usize,
    /// The members of the data set that share the payload.
    pub(crate) payloads: usize,
    /// One object for each.
    pub(crate) controls: Vec<ControlModel>,
}

impl Default for Layout {
    fn default() -> Self {
        Self {
            unbuffered_blocks: 8,
            buffered_blocks: 2,
            buffer: 1000,
            payloads: 1,
            controls: ControlModel::ALL.into(),
        }
    }
}

impl Layout {
    /// The names of the data set's members.
    pub(crate) fn members(&self) -> Vec<String> {
        let payloads =
            (0..self.payloads).map(|place| format!("GGIO1$ST${}$stVal", payload_name(place)));
        [COUNTER.into()].into_iter().chain(payloads).collect()
    }
}

/// The report control block at this place among those of its kind, such as `LLN0$RP$urcb01`.
pub(crate) fn block_item(is_buffered: bool, place: usize) -> String {
    format!("LLN0${}${}", if is_buffered { "BR" } else { "RP" }, block_name(is_buffered, place))
}

fn block_name(is_buffered: bool, place: usize) -> String {
    format!("{}rcb{:02}", if is_buffered { 'b' } else { 'u' }, place + 1)
}

/// Every RptID has six letters, so that each client's reports have the same size.
pub(crate) fn report_id(is_buffered: bool, place: usize) -> String {
    let name = block_name(is_buffered, place);
    if name.len() == 6 { name } else { format!("{}{:05}", &name[..1], place + 1) }
}

/// The controllable object at this place.
pub(crate) fn control_name(place: usize) -> String {
    format!("SPCSO{}", place + 1)
}

fn payload_name(place: usize) -> String {
    if place == 0 { "Payload".into() } else { format!("Payload{}", place + 1) }
}

/// A variable before it has its place.
enum Draft {
    Leaf(Type, Value),
    Branch(Vec<(String, Draft)>),
}

fn branch(members: impl IntoIterator<Item = (impl Into<String>, Draft)>) -> Draft {
    Draft::Branch(members.into_iter().map(|(name, draft)| (name.into(), draft)).collect())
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

fn octets(size: i32) -> Draft {
    Draft::Leaf(Type::OctetString(size), Value::OctetString(vec![0; size.max(0) as usize]))
}

fn time() -> Draft {
    Draft::Leaf(
        Type::UtcTime,
        Value::UtcTime(UtcTime::new(Duration::ZERO, UtcTime::ACCURACY_UNSTATED)),
    )
}

/// A status value with its quality and time.
fn status(value: Draft) -> Draft {
    let quality =
        Draft::Leaf(Type::BitString(-13), Value::BitString { unused: 3, octets: vec![0, 0] });
    branch([("stVal", value), ("q", quality), ("t", time())])
}

/// Its attributes are in the order of IEC 61850-8-1.
fn control_block(is_buffered: bool, place: usize) -> (String, Draft) {
    let options = if is_buffered { BUFFERED_OPTIONS } else { UNBUFFERED_OPTIONS };
    let triggers = triggers_value(trigger::DATA_CHANGE | trigger::INTERROGATION);
    let mut attributes =
        vec![("RptID", text(129, &report_id(is_buffered, place))), ("RptEna", flag(false))];
    attributes.extend((!is_buffered).then(|| ("Resv", flag(false))));
    attributes.extend([
        ("DatSet", text(129, &format!("{DOMAIN}/{DATA_SET}"))),
        ("ConfRev", unsigned(32, 1)),
        ("OptFlds", Draft::Leaf(Type::BitString(-10), options_value(options))),
        ("BufTm", unsigned(32, 0)),
        ("SqNum", unsigned(if is_buffered { 16 } else { 8 }, 0)),
        ("TrgOps", Draft::Leaf(Type::BitString(-6), triggers)),
        ("IntgPd", unsigned(32, 0)),
        ("GI", flag(false)),
    ]);
    if is_buffered {
        let never = Draft::Leaf(Type::BinaryTime(true), entry_time(Duration::ZERO));
        attributes.extend([
            ("PurgeBuf", flag(false)),
            ("EntryID", octets(8)),
            ("TimeOfEntry", never),
        ]);
    }
    (block_name(is_buffered, place), branch(attributes))
}

/// What a client writes to select, to operate or to cancel. Only the last has no `Check`.
fn command(has_check: bool) -> Draft {
    let origin = branch([("orCat", integer(8, 0)), ("orIdent", octets(-64))]);
    let check = Draft::Leaf(Type::BitString(-2), Value::BitString { unused: 6, octets: vec![0] });
    let fields = [
        ("ctlVal", flag(false)),
        ("origin", origin),
        ("ctlNum", unsigned(8, 0)),
        ("T", time()),
        ("Test", flag(false)),
    ];
    branch(fields.into_iter().chain(has_check.then_some(("Check", check))))
}

fn control_services(model: ControlModel) -> Draft {
    let select = match model {
        ControlModel::SboNormal => Some(("SBO", text(129, ""))),
        ControlModel::SboEnhanced => Some(("SBOw", command(true))),
        ControlModel::DirectNormal | ControlModel::DirectEnhanced => None,
    };
    let cancel = model.selects().then(|| ("Cancel", command(false)));
    branch(select.into_iter().chain([("Oper", command(true))]).chain(cancel))
}

fn control_settings(model: ControlModel) -> Draft {
    let timeout =
        model.selects().then(|| ("sboTimeout", unsigned(32, SELECTION_LASTS.0 / 1_000_000)));
    branch([("ctlModel", integer(8, model.code()))].into_iter().chain(timeout))
}

fn logical_nodes(layout: &Layout) -> [(&'static str, Draft); 3] {
    // As a mode, 1 is "on"; as a health, "OK".
    let fine = || status(integer(8, 1));
    let plate = branch([
        ("vendor", text(255, "triptime")),
        ("swRev", text(255, env!("CARGO_PKG_VERSION"))),
    ]);
    let blocks =
        |is_buffered, count| branch((0..count).map(|place| control_block(is_buffered, place)));
    let mut lln0 = vec![
        ("ST", branch([("Mod", fine()), ("Beh", fine()), ("Health", fine())])),
        ("CF", branch([("Mod", branch([("ctlModel", integer(8, 0))]))])),
        ("DC", branch([("NamPlt", plate)])),
        ("RP", blocks(false, layout.unbuffered_blocks)),
    ];
    lln0.extend((layout.buffered_blocks > 0).then(|| ("BR", blocks(true, layout.buffered_blocks))));
    let lphd = branch([
        ("ST", branch([("PhyHealth", fine()), ("Proxy", status(flag(false)))])),
        ("DC", branch([("PhyNam", branch([("vendor", text(255, "triptime"))]))])),
    ]);

    let of_controls = |draft: fn(ControlModel) -> Draft| {
        layout
            .controls
            .iter()
            .enumerate()
            .map(move |(place, &model)| (control_name(place), draft(model)))
    };
    let payloads =
        (0..layout.payloads).map(|place| (payload_name(place), status(octets(-(MAX_PDU as i32)))));
    let states = [("Beh".into(), fine()), ("IntIn1".into(), status(integer(32, 0)))];
    let ggio = branch([
        (
            "ST",
            branch(states.into_iter().chain(payloads).chain(of_controls(|_| status(flag(false))))),
        ),
        ("CO", branch(of_controls(control_services))),
        ("CF", branch(of_controls(control_settings))),
        ("SP", branch([("SetPt1", branch([("setVal", integer(32, 0))]))])),
    ]);
    [("LLN0", branch(lln0)), ("LPHD1", lphd), ("GGIO1", ggio)]
}

/// A variable's place in the model. All that is within a structure follows it directly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    pub(crate) fn new(layout: &Layout) -> Self {
        let mut model = Self { entries: Vec::new(), by_name: BTreeMap::new() };
        for (name, node) in logical_nodes(layout) {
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
                    .map(|(part, draft)| (self.place(format!("{name}${part}"), draft), part))
                    .collect();
                let of = Type::Structure(
                    placed
                        .iter()
                        .map(|(member, part)| (part.clone(), self.type_of(*member).clone()))
                        .collect(),
                );
                self.entries[variable.0] = Entry {
                    of,
                    value: None,
                    members: placed.into_iter().map(|(member, _)| member).collect(),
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
