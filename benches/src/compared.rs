use anyhow::{Context, Result};
use triptime_results::{Cell, Comparison, Run};

/// A cell beside its test's `reference`.
pub(crate) struct Compared<'a> {
    pub(crate) cell: &'a Cell,
    pub(crate) bare: &'a Cell,
    pub(crate) comparison: &'a Comparison,
}

impl<'a> Compared<'a> {
    pub(crate) fn of(run: &'a Run, cell: &'a Cell) -> Result<Self> {
        let comparison =
            cell.reference.as_ref().with_context(|| format!("{} was not compared", cell.id))?;
        let bare = run
            .cells
            .iter()
            .find(|other| other.id == comparison.control)
            .context("no bare cell")?;
        Ok(Self { cell, bare, comparison })
    }

    /// The test's first cell that is wanted and was compared.
    pub(crate) fn in_test(
        run: &'a Run,
        test: &str,
        is_wanted: impl Fn(&Cell) -> bool,
    ) -> Result<Self> {
        let cell = run.cells.iter().find(|candidate| {
            candidate.test == test && candidate.reference.is_some() && is_wanted(candidate)
        });
        Self::of(run, cell.with_context(|| format!("nothing in {test} was compared"))?)
    }

    /// Its time over the other's.
    pub(crate) fn ratio(&self) -> f64 {
        self.ratios()[0]
    }

    /// Its time over the other's, and then the ends of that ratio's interval.
    pub(crate) fn ratios(&self) -> [f64; 3] {
        let &Comparison { p50_ns, ci95_ns: [low, high], control_p50_ns, .. } = self.comparison;
        [p50_ns, low, high].map(|difference| 1.0 + difference as f64 / control_p50_ns.0 as f64)
    }

    pub(crate) fn describe(&self, other: &str) -> String {
        let [ratio, low, high] = self.ratios();
        format!("{ratio:.2}x ({low:.2} to {high:.2}) of {other} {}", self.comparison.control_p50_ns)
    }
}

/// A cell's value, as text.
pub(crate) fn key(cell: &Cell, name: &str) -> String {
    cell.params.0.get(name).map(ToString::to_string).unwrap_or_default()
}
