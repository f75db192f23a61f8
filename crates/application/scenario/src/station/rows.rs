//! The rows that a station's test may have: `[[test.subscription]]`, `[[test.ied]]` and `[[test.switch]]`.

use triptime_plugin::keys::PROCESSOR;
use triptime_plugin::station::{CONTROL_BLOCK, GOOSE_FIRST, PORT_RATE, SUBSCRIBER_IED};
use triptime_plugin::{BitRate, FromValue, Key, Kind, Value};

use crate::document::{Entry, Table};
use crate::processor::Processors;
use crate::source::{Fault, Span};

const IED_NAME: Key = Key::new("name", Kind::Text, "The IED. A star stands for any text");
const SWITCH_NAME: Key = Key::new("name", Kind::Text, "A name for the switch");
const UPLINK: Key = Key::new(
    "uplink",
    Kind::Text,
    "The SubNetwork, or the earlier switch, that it is connected to",
);
const IEDS: Key =
    Key::new("ieds", Kind::Text, "The IEDs that are connected to it. A star stands for any text");
/// As `inspect` calls it.
const SUBSCRIBER: Key = Key::new("subscriber", Kind::Text, "The same as subscriber_ied");

/// Each kind of row, with its keys.
pub(crate) const KINDS: [(&str, &[Key]); 3] = [
    ("subscription", &[SUBSCRIBER_IED, SUBSCRIBER, CONTROL_BLOCK]),
    ("ied", &[IED_NAME, PROCESSOR, PORT_RATE, GOOSE_FIRST]),
    ("switch", &[SWITCH_NAME, UPLINK, PORT_RATE, IEDS]),
];

/// Ten times those of a large station.
const MOST_SWITCHES: usize = 500;

/// A name as it was typed, and where it stands.
pub(super) type Typed = (String, Span);

pub(super) struct SubscriptionRow {
    pub(super) subscribers: Vec<Typed>,
    pub(super) control_blocks: Vec<Typed>,
    pub(super) at: Span,
}

pub(super) struct IedRow {
    pub(super) names: Vec<Typed>,
    pub(super) processor: Option<String>,
    pub(super) port_rate: Option<BitRate>,
    pub(super) goose_first: Option<bool>,
}

pub(super) struct SwitchRow {
    pub(super) name: Typed,
    pub(super) uplink: Typed,
    pub(super) uplink_rate: Option<BitRate>,
    pub(super) ieds: Vec<Typed>,
}

/// All the rows of one test.
#[derive(Default)]
pub(crate) struct Rows {
    pub(super) subscriptions: Vec<SubscriptionRow>,
    pub(super) ieds: Vec<IedRow>,
    pub(super) switches: Vec<SwitchRow>,
    /// Where the first of them stands.
    pub(crate) at: Option<Span>,
}

impl Rows {
    /// Takes them from a test's table, and reads the processors that they name.
    pub(crate) fn take(
        test: &mut Table<'_>,
        processors: &mut Processors<'_>,
    ) -> Result<Self, Fault> {
        let mut rows = Self::default();
        let mut tables = Vec::new();
        for (name, keys) in KINDS {
            let entry = test.take(name);
            rows.at = rows.at.or(entry.as_ref().map(|entry| entry.name_at.clone()));
            let of_kind = entry.map_or(Ok(Vec::new()), |entry| entry.tables())?;
            let known = Vec::from_iter(keys.iter().map(|key| key.name));
            of_kind.iter().try_for_each(|table| table.allow_only(&known))?;
            tables.push(of_kind);
        }
        let [subscriptions, ieds, switches] = [(); 3].map(|()| tables.remove(0));
        if let Some(extra) = switches.get(MOST_SWITCHES) {
            let problem = format!("a station has at most {MOST_SWITCHES} [[test.switch]] rows");
            return Err(Fault::new(
                &extra.at,
                problem,
                "predict each of its parts in a test of its own",
            ));
        }
        rows.subscriptions =
            subscriptions.into_iter().map(subscription).collect::<Result<_, _>>()?;
        rows.ieds =
            ieds.into_iter().map(|table| ied(table, processors)).collect::<Result<_, _>>()?;
        rows.switches = switches.into_iter().map(switch).collect::<Result<_, _>>()?;
        Ok(rows)
    }
}

fn subscription(mut table: Table<'_>) -> Result<SubscriptionRow, Fault> {
    let mut subscribers = Vec::new();
    for entry in [SUBSCRIBER_IED, SUBSCRIBER].iter().filter_map(|key| table.take(key.name)) {
        subscribers.extend(names(&entry)?);
    }
    if subscribers.is_empty() {
        table.take_required(SUBSCRIBER_IED.name, "the name of the IED that subscribes")?;
    }
    let control_blocks = names(
        &table.take_required(CONTROL_BLOCK.name, "the control block that it subscribes to")?,
    )?;
    Ok(SubscriptionRow { subscribers, control_blocks, at: table.at })
}

fn ied(mut table: Table<'_>, processors: &mut Processors<'_>) -> Result<IedRow, Fault> {
    let load = |entry: Entry<'_>| processors.load_one(&PROCESSOR, &entry.text()?, &entry.at());
    Ok(IedRow {
        names: names(&table.take_required(IED_NAME.name, "the IED's name")?)?,
        processor: table.take(PROCESSOR.name).map(load).transpose()?,
        port_rate: optional(&mut table, &PORT_RATE)?,
        goose_first: optional(&mut table, &GOOSE_FIRST)?,
    })
}

fn switch(mut table: Table<'_>) -> Result<SwitchRow, Fault> {
    let typed = |entry: Entry<'_>| Ok::<_, Fault>((entry.text()?, entry.at()));
    Ok(SwitchRow {
        name: typed(table.take_required(SWITCH_NAME.name, "a name for the switch")?)?,
        uplink: typed(
            table.take_required(
                UPLINK.name,
                "the SubNetwork or the switch that it is connected to",
            )?,
        )?,
        uplink_rate: optional(&mut table, &PORT_RATE)?,
        ieds: table.take(IEDS.name).map_or(Ok(Vec::new()), |entry| names(&entry))?,
    })
}

/// One name, or a list of them. No name in SCL has a comma, so commas divide a text too.
fn names(entry: &Entry<'_>) -> Result<Vec<Typed>, Fault> {
    let divide = |(value, at): &(Value, Span)| {
        Vec::from_iter(value.to_string().split(',').map(|name| (name.to_owned(), at.clone())))
    };
    Ok(entry.values()?.iter().flat_map(divide).collect())
}

fn optional<T: for<'v> FromValue<'v>>(
    table: &mut Table<'_>,
    key: &Key,
) -> Result<Option<T>, Fault> {
    table.take(key.name).map(|entry| entry.read(key)).transpose()
}
