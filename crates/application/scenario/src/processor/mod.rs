//! Slower processors: their files, and what one of them means for an end of a cell.
//!
//! | Module | Job |
//! |---|---|
//! | `file` | Reads a processor file |
//! | `emulated` | Picks the costs that one end or box needs, and says what was assumed |

mod emulated;
mod file;

use std::collections::HashMap;
use std::path::Path;

use triptime_measure::Costs;
use triptime_plugin::keys::{PROCESSOR, PROCESSORS, PUBLISHER_PROCESSOR, SUBSCRIBER_PROCESSOR};
use triptime_plugin::{Key, Params, Registry, Role, Value, nearest};

pub use self::emulated::Emulated;
pub(crate) use self::emulated::assign;
use crate::Source;
use crate::matrix::Choice;
use crate::source::{Fault, Span};

const HOST: &str = "host";
const WITHOUT_INSTRUCTIONS: &str = "host-without-crypto-instructions";
const SLOWDOWNS: std::ops::RangeInclusive<f64> = 1.5..=1000.0;

/// Each name, and the file.
const BUNDLED: [(&str, &str); 3] = [
    ("cortex-a7", include_str!("../../../../../processors/cortex-a7.toml")),
    ("cortex-a8", include_str!("../../../../../processors/cortex-a8.toml")),
    ("cortex-a9", include_str!("../../../../../processors/cortex-a9.toml")),
];

/// A processor whose costs the runner gets by timing its own host.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FromHost {
    /// All work takes so many times as long.
    Slower(f64),
    /// The cryptography is done without the processor's instructions for it.
    WithoutCryptoInstructions,
}

/// What is known of a processor.
#[derive(Default)]
pub(crate) struct Processor {
    name: String,
    source: String,
    /// Its times for sending and receiving, as far as they are given.
    stack: Costs,
    entries: Vec<Entry>,
    from_host: Option<FromHost>,
}

/// One `[[cost]]` of a processor file.
struct Entry {
    /// Each key that it states, with the values for which it holds.
    selector: Vec<(String, Vec<Value>)>,
    costs: Costs,
    /// Whether it gave one time for both ends, of which each has half.
    is_total: bool,
}

/// The processors that a test names. Each file is read once.
pub(crate) struct Processors<'a> {
    registry: Registry,
    folder: &'a Path,
    /// By their values in a cell.
    known: HashMap<String, Processor>,
    /// Stands in for an IED that has none.
    this_host: Processor,
}

impl<'a> Processors<'a> {
    pub(crate) fn new(registry: Registry, folder: &'a Path) -> Self {
        let this_host = Processor {
            name: "this host's processor".into(),
            source: "timed before the prediction, and kept as processor.toml".into(),
            from_host: Some(FromHost::Slower(1.0)),
            ..Processor::default()
        };
        Self { registry, folder, known: HashMap::new(), this_host }
    }

    /// Reads each processor among a cell's `choices`, and gives its value in `params` the one spelling.
    pub(crate) fn load(
        &mut self,
        choices: &[Choice<'_>],
        params: &mut Params,
    ) -> Result<(), Fault> {
        for key in PROCESSORS {
            let Some(choice) = choices.iter().find(|choice| choice.name == key.name) else {
                continue;
            };
            params.set(&key, self.load_one(&key, &choice.value.to_string(), choice.at)?.as_str());
        }
        Ok(())
    }

    /// Reads the processor that was typed as a value of `key`. Returns that value in its one spelling.
    pub(crate) fn load_one(&mut self, key: &Key, typed: &str, at: &Span) -> Result<String, Fault> {
        let value = spelling(typed);
        if value != HOST && !self.known.contains_key(&value) {
            let processor = self.read(key, &value, at)?;
            self.known.insert(value.clone(), processor);
        }
        Ok(value)
    }

    /// The processor with which an IED publishes or subscribes, and whether the scenario names it.
    /// The IED's `own` goes before the cell's.
    pub(crate) fn of_ied(
        &self,
        own: Option<&str>,
        params: &Params,
        role: Role,
    ) -> (&Processor, bool) {
        let named = own.map_or_else(|| self.of(params, role), |value| self.known.get(value));
        (named.unwrap_or(&self.this_host), named.is_some())
    }

    /// The processor on one side of a cell, unless that is the host's own.
    fn of(&self, params: &Params, role: Role) -> Option<&Processor> {
        let own = if role == Role::Publisher { PUBLISHER_PROCESSOR } else { SUBSCRIBER_PROCESSOR };
        self.known.get(params.find::<&str>(&own).or(params.find(&PROCESSOR))?)
    }

    fn read(&self, key: &Key, value: &str, at: &Span) -> Result<Processor, Fault> {
        if value == WITHOUT_INSTRUCTIONS {
            return Ok(Processor {
                name: "this host without its crypto instructions".into(),
                source: "timed during the run".into(),
                from_host: Some(FromHost::WithoutCryptoInstructions),
                ..Processor::default()
            });
        }
        if let Some(factor) = slowdown(value) {
            if !SLOWDOWNS.contains(&factor) {
                let fix =
                    format!("a slowdown is from {}x to {}x", SLOWDOWNS.start(), SLOWDOWNS.end());
                return Err(Fault::new(at, format!("`{}` cannot be \"{value}\"", key.name), fix));
            }
            return Ok(Processor {
                name: format!(
                    "a processor that is assumed to be {factor} times slower than this host"
                ),
                source: "an assumption, and no real processor's figures".into(),
                from_host: Some(FromHost::Slower(factor)),
                ..Processor::default()
            });
        }
        let source = match BUNDLED.iter().find(|(name, _)| *name == value) {
            Some((name, text)) => Source::new(name, text),
            None => Source::load(&self.folder.join(value)).map_err(|why| {
                let problem = format!("cannot read the processor {}: {why}", self.folder.join(value).display());
                let names = Vec::from_iter(names());
                let fix = match nearest(&value.to_lowercase(), names.iter().copied()) {
                    Some(near) => format!("did you mean \"{near}\"?"),
                    None => format!("give a file's path relative to the scenario, a slowdown such as \"10x\", or one of {}", names.join(", ")),
                };
                Fault::new(at, problem, fix)
            })?,
        };
        file::read(&source, self.registry).map_err(|fault| fault.within(source))
    }
}

fn names() -> impl Iterator<Item = &'static str> {
    [HOST, WITHOUT_INSTRUCTIONS].into_iter().chain(BUNDLED.map(|(name, _)| name))
}

/// The factor in a value such as `10x`.
fn slowdown(value: &str) -> Option<f64> {
    value.strip_suffix(['x', 'X', '×'])?.trim_end().parse().ok()
}

/// A name or a slowdown in its one spelling. Anything else is a path, and stays as it was typed.
fn spelling(typed: &str) -> String {
    let typed = typed.trim();
    let word = typed.to_lowercase().replace(['_', ' '], "-");
    match slowdown(typed) {
        Some(factor) => format!("{factor}x"),
        None if names().any(|name| name == word) => word,
        None => typed.into(),
    }
}
