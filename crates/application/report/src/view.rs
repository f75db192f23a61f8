//! One test, arranged for reading.

use std::collections::{HashMap, HashSet};

use triptime_plugin::Params;
use triptime_results::soak::Calendar;
use triptime_results::{Cell, Origin, Run, Status, Test};

use crate::station::{StationView, is_unmeasured_station};

/// A test's keys, split into those that tell its cells apart and those that all share.
pub struct Setting<'a> {
    /// The keys that vary.
    pub axes: Vec<&'a str>,
    /// The others with their values, as one line.
    pub shared: String,
}

impl<'a> Setting<'a> {
    /// Splits `keys` by the values that `cells` have.
    pub fn new(keys: impl IntoIterator<Item = &'a str>, cells: &[&Params]) -> Self {
        let (axes, fixed): (Vec<_>, Vec<_>) =
            keys.into_iter().partition(|key| Params::differ_in(cells, key));
        let stated = fixed.into_iter().filter_map(|key| {
            let value = cells.iter().find_map(|params| params.0.get(key))?;
            Some(format!("{key} {value}"))
        });
        Self { axes, shared: stated.collect::<Vec<_>>().join(", ") }
    }

    /// A cell's value on each axis.
    pub fn values(&self, params: &Params) -> Vec<String> {
        self.axes
            .iter()
            .map(|&key| params.0.get(key).map(ToString::to_string).unwrap_or_default())
            .collect()
    }
}

pub(crate) struct TestView<'a> {
    pub(crate) test: &'a Test,
    /// All but those that the station's view shows.
    pub(crate) cells: Vec<&'a Cell>,
    pub(crate) station: Option<StationView<'a>>,
    pub(crate) setting: Setting<'a>,
    pub(crate) min_tag_bits: u32,
    /// If it is a soak's.
    pub(crate) calendar: Option<Calendar>,
    /// The axes that a label needs.
    telling: Vec<&'a str>,
    by_id: HashMap<&'a str, &'a Cell>,
    /// The ids of the cells that are some other's control.
    controls: HashSet<&'a str>,
}

impl<'a> TestView<'a> {
    pub(crate) fn all(run: &'a Run) -> Vec<Self> {
        let view = |test: &'a Test| {
            let mut cells: Vec<_> =
                run.cells.iter().filter(|cell| cell.test == test.name).collect();
            let station = StationView::new(test, &cells);
            cells.retain(|cell| !is_unmeasured_station(cell));
            let params: Vec<_> = cells.iter().map(|cell| &cell.params).collect();
            let setting = Setting::new(test.keys.iter().map(String::as_str), &params);
            Self {
                test,
                telling: Params::telling(&params, &setting.axes),
                by_id: cells.iter().map(|&cell| (cell.id.as_str(), cell)).collect(),
                controls: cells.iter().filter_map(|cell| cell.control()).collect(),
                setting,
                cells,
                station,
                min_tag_bits: run.min_tag_bits,
                calendar: run.calendar,
            }
        };
        run.tests.iter().map(view).collect()
    }

    pub(crate) fn is_control(&self, cell: &Cell) -> bool {
        self.controls.contains(cell.id.as_str())
    }

    pub(crate) fn control_of(&self, cell: &Cell) -> Option<&'a Cell> {
        self.by_id.get(cell.control()?).copied()
    }

    /// The cells that have no protection, and are no other cell's control.
    pub(crate) fn unprotected_cells(&self) -> impl Iterator<Item = &'a Cell> {
        let is_alone = |cell: &&Cell| {
            cell.profile.is_none() && cell.status != Status::Unsupported && !self.is_control(cell)
        };
        self.cells.iter().copied().filter(is_alone)
    }

    /// The values that set a cell apart in its test.
    pub(crate) fn label(&self, cell: &Cell) -> String {
        let label = self.parts(cell).join(" ");
        let label = if label.is_empty() { self.test.name.clone() } else { label };
        // A plot can be saved alone, so each of its names says so.
        if cell.origin == Origin::Measured { label } else { label + " (emulated)" }
    }

    /// The values that set a cell apart in its test, one by one.
    pub(crate) fn parts(&self, cell: &Cell) -> Vec<String> {
        cell.params.labels(&self.telling)
    }
}
