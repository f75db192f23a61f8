//! Axes, and the combinations of their values.

use std::rc::Rc;

use triptime_plugin::keys::TRANSPORT;
use triptime_plugin::station::{EVENT, STATION, TRANSPORT_NAME};
use triptime_plugin::{Key, Value};

use crate::document::{Entry, Table};
use crate::source::{Fault, Span};

/// A key with each of its values.
#[derive(Clone)]
pub(crate) struct Axis {
    pub(crate) name: String,
    pub(crate) name_at: Span,
    pub(crate) values: Rc<[(Value, Span)]>,
    /// It comes from `[defaults]`, and so need not apply.
    pub(crate) inherited: bool,
}

/// One value of an axis.
#[derive(Clone, Copy)]
pub(crate) struct Choice<'a> {
    pub(crate) name: &'a str,
    pub(crate) value: &'a Value,
    pub(crate) at: &'a Span,
}

#[derive(Clone, Default)]
pub(crate) struct Matrix {
    pub(crate) axes: Vec<Axis>,
}

impl Matrix {
    /// This matrix, with `table`'s entries in place of its own.
    pub(crate) fn overlaid(&self, table: &Table<'_>, inherited: bool) -> Result<Self, Fault> {
        let mut axes = self.axes.clone();
        for entry in &table.entries {
            axes.retain(|axis| axis.name != entry.name);
            let (name, name_at) = (entry.name.clone(), entry.name_at.clone());
            let values = if name == EVENT.name { vec![joined(entry)?] } else { entry.values()? };
            axes.push(Axis { name, name_at, values: values.into(), inherited });
        }
        // `station` stands for its transport, unless the same table names one.
        let is_given = |key: Key| table.entries.iter().find(|entry| entry.name == key.name);
        if let (Some(station), None) = (is_given(STATION), is_given(TRANSPORT)) {
            axes.retain(|axis| axis.name != TRANSPORT.name);
            let values = [(TRANSPORT_NAME.into(), station.at())].into();
            axes.push(Axis {
                name: TRANSPORT.name.into(),
                name_at: station.name_at.clone(),
                values,
                inherited,
            });
        }
        Ok(Self { axes })
    }

    pub(crate) fn axis(&self, name: &str) -> Option<&Axis> {
        self.axes.iter().find(|axis| axis.name == name)
    }

    /// Every combination, the first axis changing slowest. They are added to `total`, which is
    /// checked before any is made. `at` is the table to blame if no axis is.
    pub(crate) fn combinations(
        &self,
        total: &mut usize,
        at: &Span,
    ) -> Result<Vec<Vec<Choice<'_>>>, Fault> {
        let count =
            self.axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.values.len()));
        *total = total.saturating_add(count);
        if *total > MAX_CELLS {
            let lists = self.axes.iter().filter(|axis| axis.values.len() > 1);
            let at = lists.max_by_key(|axis| axis.values.len()).map_or(at, |axis| &axis.name_at);
            let problem = format!(
                "the scenario reaches {total} combinations here, and the limit is {MAX_CELLS}"
            );
            return Err(Fault::new(at, problem, "shorten a list, or split the scenario"));
        }

        let mut combinations = vec![Vec::new()];
        for axis in &self.axes {
            let choices =
                axis.values.iter().map(|(value, at)| Choice { name: &axis.name, value, at });
            let extend = |so_far: Vec<_>| {
                choices.clone().map(move |choice| [&so_far[..], &[choice]].concat())
            };
            combinations = combinations.into_iter().flat_map(extend).collect();
        }
        Ok(combinations)
    }
}

/// A list that is one value and no axis, as text with commas.
fn joined(entry: &Entry<'_>) -> Result<(Value, Span), Fault> {
    let items = Vec::from_iter(entry.values()?.iter().map(|(item, _)| item.to_string()));
    Ok((Value::Text(items.join(", ")), entry.at()))
}

/// The most combinations that a scenario may list, before its axes collapse.
pub const MAX_CELLS: usize = 2000;
