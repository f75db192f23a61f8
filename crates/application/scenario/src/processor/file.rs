//! Reads a processor file. `docs/processors.md` describes it for users.

use toml::de::DeTable;
use triptime_measure::{Cost, Costs, Nanos, Work};
use triptime_plugin::{FromValue, Key, Kind, Registry, Value, names};

use super::{Entry, Processor};
use crate::Source;
use crate::document::{self, Table};
use crate::source::Fault;

/// A daemon takes a thread that is busy for much longer than this to have stopped.
const TIME: Kind = Kind::Time(Nanos(0), Nanos::seconds(2), &[]);
const SIZE: Key =
    Key::new("size", Kind::Integer(1, 1 << 20), "The sizes of message for which the times hold");
const TOTAL: &str = "total";
const MOST_ENTRIES: usize = 2000;

const OF_STACK: [Work; 2] = [Work::Send, Work::Receive];
const OF_MESSAGES: [Work; 2] = [Work::Protect, Work::Verify];
const OF_HANDSHAKES: [Work; 2] = [Work::Client, Work::Server];

pub(super) fn read(source: &Source, registry: Registry) -> Result<Processor, Fault> {
    let document = DeTable::parse(&source.text).map_err(|error| {
        let fix = "a processor file is TOML, and its times go in quotes, such as \"25us\"";
        Fault::new(&error.span().unwrap_or_default(), error.message(), fix)
    })?;
    let mut root = Table::new(0..0, document.get_ref())?;
    let of_stack = names_of(&OF_STACK);
    let known = ["name", "source", "provenance", "cost", SIZE.name];
    root.allow_only(&Vec::from_iter(known.into_iter().chain(of_stack.iter().map(String::as_str))))?;

    let mut text = |name| root.take(name).map(|entry| entry.text()).transpose();
    let name = text("name")?.unwrap_or_else(|| source.stem());
    let origin = text("source")?.unwrap_or_else(|| "its file names no source".into());
    let sizes = read_sizes(&mut root)?;
    let stack = read_costs(&mut root, &OF_STACK, &sizes)?;

    let all_keys = registry.transports.iter().flat_map(|&transport| registry.keys(transport));
    let keys = Vec::from_iter(all_keys.filter(|key| key.protects || key.qualifies));
    let mut entries: Vec<Entry> = Vec::new();
    for table in root.take("cost").map_or(Ok(Vec::new()), |entry| entry.tables())? {
        let at = table.at.clone();
        if entries.len() == MOST_ENTRIES {
            let problem = format!("a processor has more than the limit of {MOST_ENTRIES} costs");
            return Err(Fault::new(&at, problem, "split the file"));
        }
        let entry = read_entry(table, &keys)?;
        if entries.iter().any(|earlier| earlier.repeats(&entry)) {
            return Err(Fault::new(
                &at,
                "an earlier [[cost]] is for the same algorithm",
                "keep one, with a list of sizes",
            ));
        }
        entries.push(entry);
    }
    if stack.is_empty() && entries.is_empty() {
        return Err(Fault::new(
            &root.at,
            "this processor has no times",
            "add a [[cost]], or `send` and `receive`",
        ));
    }
    Ok(Processor { name, source: origin, stack, entries, from_host: None })
}

impl Entry {
    /// Whether both give a time for the same work under the same keys.
    fn repeats(&self, other: &Self) -> bool {
        let overlaps = |(name, values): &(String, Vec<Value>)| {
            other.selector.iter().any(|(its, theirs)| {
                its == name && theirs.iter().any(|value| values.contains(value))
            })
        };
        self.selector.len() == other.selector.len()
            && self.selector.iter().all(overlaps)
            && self.costs.keys().any(|work| other.costs.contains_key(work))
    }
}

fn after_silence(work: Work) -> String {
    format!("{}_after_silence", work.name())
}

fn names_of(works: &[Work]) -> Vec<String> {
    works.iter().flat_map(|&work| [work.name().into(), after_silence(work)]).collect()
}

/// `keys` are those that say something about a protection.
fn read_entry(mut table: Table<'_>, keys: &[Key]) -> Result<Entry, Fault> {
    let works = [OF_MESSAGES, OF_HANDSHAKES].concat();
    let of_works = names_of(&works);
    let mut known = Vec::from_iter(keys.iter().map(|key| key.name).chain([SIZE.name, TOTAL]));
    known.extend(of_works.iter().map(String::as_str));
    known.sort_unstable();
    known.dedup();
    table.allow_only(&known)?;

    let sizes = read_sizes(&mut table)?;
    let mut costs = read_costs(&mut table, &works, &sizes)?;
    let total = table.take(TOTAL);
    if let Some(total) = &total {
        if OF_MESSAGES.iter().any(|work| costs.contains_key(work)) {
            return Err(Fault::new(
                &total.name_at,
                "`total` stands for `protect` and `verify` together",
                "give either it or them",
            ));
        }
        let both = Cost { warm: read_times(total, &sizes)?, sizes, ..Cost::default() };
        costs.extend(OF_MESSAGES.map(|work| (work, both.clone().times(0.5))));
    }

    let selector =
        table.entries.iter().map(|entry| Ok((entry.name.clone(), read_values(entry, keys)?)));
    let selector: Vec<_> = selector.collect::<Result<_, Fault>>()?;
    // A registration at a key server is a handshake that belongs to no one protection.
    let is_handshake = !costs.is_empty() && costs.keys().all(|work| OF_HANDSHAKES.contains(work));
    let selects = |key: &&Key| key.protects || (is_handshake && key.name == names::KEY_SERVER);
    if !keys.iter().filter(selects).any(|key| selector.iter().any(|(name, _)| name == key.name)) {
        return Err(Fault::new(
            &table.at,
            "this [[cost]] names no algorithm",
            "add `security`, `tunnel` or `macsec`",
        ));
    }
    if costs.is_empty() {
        let fix = "add `protect` and `verify`, or `total`; for a handshake, `client` and `server`";
        return Err(Fault::new(&table.at, "this [[cost]] has no time", fix));
    }
    Ok(Entry { selector, costs, is_total: total.is_some() })
}

/// Several transports may have a key of the entry's name, and each value must suit one of them.
fn read_values(entry: &document::Entry<'_>, keys: &[Key]) -> Result<Vec<Value>, Fault> {
    let check = |(value, at): (Value, _)| {
        let checked = keys.iter().filter(|key| key.name == entry.name).map(|key| key.check(&value));
        let first_good = checked.reduce(|earlier, later| earlier.or_else(|why| later.or(Err(why))));
        first_good.unwrap_or(Ok(value)).map_err(|why| Fault::from_objection(&at, why))
    };
    entry.values()?.into_iter().map(check).collect()
}

fn read_sizes(table: &mut Table<'_>) -> Result<Vec<usize>, Fault> {
    let Some(entry) = table.take(SIZE.name) else { return Ok(Vec::new()) };
    let sizes: Vec<usize> = read_list(&entry, &SIZE)?;
    if !sizes.is_sorted_by(|one, next| one < next) {
        return Err(Fault::new(
            &entry.at(),
            "the sizes are not in rising order",
            "sort them, each once, and the times with them",
        ));
    }
    Ok(sizes)
}

fn read_costs(table: &mut Table<'_>, works: &[Work], sizes: &[usize]) -> Result<Costs, Fault> {
    let mut costs = Costs::new();
    for &work in works {
        let sizes = if OF_HANDSHAKES.contains(&work) { &[] } else { sizes };
        match (table.take(work.name()), table.take(&after_silence(work))) {
            (Some(warm), cold) => {
                let after_silence = cold.map_or(Ok(Vec::new()), |cold| read_times(&cold, sizes))?;
                costs.insert(
                    work,
                    Cost {
                        sizes: sizes.into(),
                        warm: read_times(&warm, sizes)?,
                        after_silence,
                        ..Cost::default()
                    },
                );
            }
            (None, Some(cold)) => {
                let problem = format!("`{}` needs `{}` too", cold.name, work.name());
                return Err(Fault::new(
                    &cold.name_at,
                    problem,
                    "add the time for work that is done again and again",
                ));
            }
            (None, None) => {}
        }
    }
    Ok(costs)
}

/// One time for each size, or just one if there are no sizes.
fn read_times(entry: &document::Entry<'_>, sizes: &[usize]) -> Result<Vec<Nanos>, Fault> {
    let times: Vec<Nanos> = read_list(entry, &Key::new("time", TIME, ""))?;
    if times.len() != sizes.len().max(1) {
        let problem =
            format!("`{}` has {} times, for {} sizes", entry.name, times.len(), sizes.len());
        return Err(Fault::new(
            &entry.at(),
            problem,
            "give one time for each entry of `size`, or one time without a size",
        ));
    }
    Ok(times)
}

fn read_list<T: for<'v> FromValue<'v>>(
    entry: &document::Entry<'_>,
    key: &Key,
) -> Result<Vec<T>, Fault> {
    let read = |(value, at): (Value, _)| {
        key.read(&value).map_err(|_| {
            let problem =
                format!("`{}` cannot be {}", entry.name, value.to_string().escape_debug());
            Fault::new(&at, problem, format!("it takes {}", key.describe()))
        })
    };
    entry.values()?.into_iter().map(read).collect()
}
