//! Tries each test before it is written, so that `check` accepts the scenario and `run` runs it.

use triptime_plugin::Registry;
use triptime_scenario::Source;

use crate::commands::inspect::entries::tame;

/// So many are named in the terminal. The scenario names them all.
const MOST_NAMED: usize = 20;

pub(super) struct Trial {
    registry: Registry,
    /// Each stream that cannot run, with the reason.
    left_out: Vec<String>,
}

impl Trial {
    pub(super) fn new(registry: Registry) -> Self {
        Self { registry, left_out: Vec::new() }
    }

    /// Whether any cell of a scenario for one stream can run. If none can, the stream is left out.
    pub(super) fn accepts(&mut self, stream: &str, scenario: &str) -> bool {
        let reason = match Source::new("", scenario).plan(self.registry) {
            Err(mistake) => Some(mistake.to_string()),
            Ok(plan) => {
                let reasons = plan
                    .tests
                    .iter()
                    .flat_map(|test| &test.cells)
                    .map(|cell| cell.unsupported.clone());
                reasons.collect::<Option<Vec<_>>>().and_then(|reasons| reasons.into_iter().next())
            }
        };
        reason.inspect(|reason| self.leave_out(stream, reason)).is_none()
    }

    pub(super) fn leave_out(&mut self, stream: &str, reason: &str) {
        self.left_out.push(tame(&format!("{stream}: {reason}")));
    }

    /// Comment lines that name all that is left out.
    pub(super) fn comments(&self) -> String {
        let heading = if self.left_out.is_empty() {
            ""
        } else {
            "\n# These are left out, since they cannot run:\n"
        };
        self.left_out.iter().fold(heading.into(), |text, line| text + "# " + line + "\n")
    }

    /// Lines for the terminal that name the first of those.
    pub(super) fn remarks(&self) -> Vec<String> {
        let count = self.left_out.len();
        let heading =
            (count > 0).then(|| format!("These {count} are left out, since they cannot run:"));
        let named = self.left_out.iter().take(MOST_NAMED).map(|line| format!("  {line}"));
        let rest = (count > MOST_NAMED).then(|| format!("  and {} more", count - MOST_NAMED));
        heading.into_iter().chain(named).chain(rest).collect()
    }
}
