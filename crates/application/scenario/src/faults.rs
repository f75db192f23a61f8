//! A test's `[[test.fault]]` rows, and what they ask of its cells.

use triptime_measure::{FaultKind, Faults, MAX_FAULTS, MAX_IN_FLIGHT, Nanos, PlannedFault};
use triptime_plugin::keys::{DURATION, MESSAGES, Pattern, RATE};
use triptime_plugin::{Implementation, Key, Kind, Objection, Params, Value};

use crate::Cell;
use crate::document::Table;
use crate::source::{Fault, Span};

/// As long as the longest soak.
const LONGEST: Nanos = Nanos::seconds(366 * 86_400);
const WHAT: Key = Key::new("what", Kind::Choice(&FaultKind::NAMES), "What fails");
const AT: Key = Key::new(
    "at",
    Kind::Time(Nanos(0), LONGEST, &[]),
    "When it fails, counted from the variant's first measured message or from the soak's start",
);
const LASTS: Key = Key::new(
    "lasts",
    Kind::Time(Nanos(0), LONGEST, &[]),
    "For how long. For a restart, that is the relay's own time to boot, which is 0 by default",
);
const EVERY: Key = Key::new(
    "every",
    Kind::Time(Nanos::millis(10), LONGEST, &[]),
    "Repeats the fault with this period, for as long as the variant lasts",
);
/// The keys of a row.
pub(crate) const KEYS: [Key; 4] = [WHAT, AT, LASTS, EVERY];

/// Recovery shows with the next message, so by default that is at most a millisecond away.
const USUAL_RATE: Value = Value::Integer(1000);
/// By default a cell goes on for this long after a fault, or until one has come so often.
const TIME_TO_RECOVER: Nanos = Nanos::seconds(3);
const USUAL_REPEATS: u64 = 20;

pub(crate) fn read(rows: Vec<Table<'_>>) -> Result<Faults, Fault> {
    if let Some(extra) = rows.get(MAX_FAULTS) {
        let problem = format!("a test has at most {MAX_FAULTS} faults");
        return Err(Fault::new(&extra.at, problem, "repeat one with `every`, or split the test"));
    }
    Ok(Faults::new(&rows.into_iter().map(read_row).collect::<Result<Vec<_>, _>>()?))
}

fn read_row(mut row: Table<'_>) -> Result<PlannedFault, Fault> {
    row.allow_only(&KEYS.map(|key| key.name))?;
    let entry = row.take_required(WHAT.name, &format!("one of {}", FaultKind::NAMES.join(", ")))?;
    let name =
        WHAT.check(&entry.single()?).map_err(|why| Fault::from_objection(&entry.at(), why))?;
    let what =
        triptime_plugin::variant(&WHAT, &FaultKind::ALL, &name).expect("it has been checked");
    let at_ns = row.take_required(AT.name, "when it fails, such as \"2s\"")?.read(&AT)?;
    let lasts_ns = match row.take(LASTS.name) {
        None if what == FaultKind::SubscriberRestart => Nanos(0),
        Some(entry) => entry.read(&LASTS)?,
        None => row
            .take_required(LASTS.name, "for how long it is down, such as \"5s\"")?
            .read(&LASTS)?,
    };
    let every = row.take(EVERY.name);
    let every_ns = every.as_ref().map(|entry| entry.read::<Nanos>(&EVERY)).transpose()?;
    if let Some(entry) = every.filter(|_| every_ns <= Some(lasts_ns)) {
        return Err(Fault::new(
            &entry.at(),
            "it would come again before it is over",
            "make `every` longer than `lasts`",
        ));
    }
    Ok(PlannedFault { what, at_ns, lasts_ns, every_ns })
}

/// Gives a cell a rate, and a length that has room for its faults, unless the scenario gives them.
pub(crate) fn make_room(faults: &Faults, params: &mut Params) -> Result<(), Objection> {
    let usual_end = |fault: PlannedFault| match fault.every_ns {
        Some(every) => fault.at_ns + Nanos(every.0 * USUAL_REPEATS),
        None => fault.needs() + TIME_TO_RECOVER,
    };
    let Some(usual_length) = faults.iter().map(usual_end).max() else { return Ok(()) };
    params.default_to(&RATE, USUAL_RATE);
    let rate: f64 = params.get(&RATE)?;
    let of_messages =
        params.find::<f64>(&MESSAGES).map(|count| Nanos((count / rate * 1e9).round() as u64));
    let Some(length) = params.find(&DURATION).or(of_messages) else {
        let count = (rate * usual_length.0 as f64 / 1e9).ceil().clamp(1.0, 1e9);
        params.set(&MESSAGES, Value::number(count));
        return Ok(());
    };
    let outlasts =
        |fault: &PlannedFault| fault.needs() > length || fault.at_ns + fault.lasts_ns >= length;
    faults.iter().find(outlasts).map_or(Ok(()), |fault| {
        let key = if params.0.contains_key(DURATION.name) { DURATION } else { MESSAGES };
        let problem = format!(
            "the variant lasts {length:#}, and its {} is over only at {:#}",
            fault.what.name(),
            fault.needs()
        );
        Err(key.invalid(problem, format!("raise `{}`, or leave it out", key.name)))
    })
}

/// Why a cell cannot have its faults, if so.
pub(crate) fn obstacle(cell: &Cell) -> Option<String> {
    let has_own_ends =
        cell.transport.has_subscriber() && cell.plan.implementation == Implementation::Own;
    let is_only_link_down = cell.faults.iter().all(|fault| fault.what == FaultKind::LinkDown);
    let longest = cell.faults.iter().map(|fault| fault.lasts_ns).max().unwrap_or_default();
    let longest_backlog = cell.params.find(&RATE).unwrap_or(0.0) * longest.0 as f64 / 1e9;
    let why = if cell.faults.is_empty() {
        return None;
    } else if !has_own_ends || cell.plan.emulates_network() {
        "a fault needs one stream with triptime's own code at both ends"
    } else if cell.plan.has_connection() && !(cell.plan.keeps_backlog && is_only_link_down) {
        "over a connection, the one fault is `link-down` with `reporting = \"buffered\"`"
    } else if cell.plan.keeps_backlog && longest_backlog > MAX_IN_FLIGHT as f64 / 2.0 {
        "more than 32768 messages would fall due while the link is down; lower `rate` or `lasts`"
    } else if !matches!(cell.pattern(), Pattern::OneWay | Pattern::RoundTrip)
        || cell.search.is_some()
    {
        "a fault is for messages at a given rate, one way or there and back"
    } else {
        return None;
    };
    Some(why.into())
}

/// An outage of a key server that no cell has would be reported as harmless.
pub(crate) fn check_test(cells: &[Cell], at: &Span) -> Result<(), Fault> {
    let needs_server =
        |cell: &Cell| cell.faults.iter().any(|fault| fault.what == FaultKind::KeyServerDown);
    let may_have_server =
        |cell: &Cell| cell.plan.key_service.is_some() || cell.unsupported.is_some();
    if cells.iter().any(needs_server) && !cells.iter().any(may_have_server) {
        return Err(Fault::new(
            at,
            "no variant of this test has a key server that could go down",
            "add `key_server = \"gdoi\"`",
        ));
    }
    Ok(())
}
