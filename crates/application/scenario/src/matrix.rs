//! Axes, and the combinations of their values.

use std::rc::Rc;

use triptime_plugin::Value;

use crate::document::Table;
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
            axes.push(Axis { name, name_at, values: entry.values()?.into(), inherited });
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

/// The most combinations that a scenario may list, before its axes collapse.
pub const MAX_CELLS: usize = 2000;
