//! The files that let a result folder be run again, and the list of those that it lacks.

use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use triptime_scenario::Portable;

use crate::Folder;

const LIST: &str = "inputs.toml";

const EXPLANATION: &str = "\
# `triptime run scenario.toml` runs this folder again. The files under `copied` came with the scenario.
# Keys, passwords, certificates and credentials are never copied. Those under `needed` must be put in
# place first, or be named by their own paths in a copy of scenario.toml. Paths are relative to that file.
";

#[derive(Serialize, Deserialize)]
struct List {
    copied: Vec<String>,
    needed: Vec<String>,
}

impl Folder {
    /// The names that triptime itself may give to something in a result folder.
    pub const OWN_NAMES: [&str; 16] = [
        "bencher.json",
        "captures",
        "gate.json",
        "histograms",
        LIST,
        "junit.xml",
        "keys",
        "logs",
        "processor.toml",
        "report.html",
        "results.csv",
        "results.json",
        "scenario.toml",
        "soak.json",
        "summary.md",
        "timeline.csv",
    ];

    /// Copies the files that the scenario names, apart from its secrets, and lists both kinds.
    pub fn keep_inputs(&self, scenario: &Portable) -> Result<()> {
        if scenario.copies.is_empty() && scenario.secrets.is_empty() {
            return Ok(());
        }
        let list = List {
            copied: scenario.copies.keys().cloned().collect(),
            needed: scenario.secrets.iter().cloned().collect(),
        };
        self.replace(LIST, &format!("{EXPLANATION}{}", toml::to_string(&list)?))?;
        for (name, original) in &scenario.copies {
            let copy = self.inside(name)?;
            let write = || {
                copy.parent()
                    .map_or(Ok(()), fs::create_dir_all)
                    .and_then(|()| fs::copy(original, &copy))
            };
            write().with_context(|| self.cannot_write(name))?;
        }
        Ok(())
    }

    /// Removes the copies that [`Self::keep_inputs`] has made, and any folder that they leave empty.
    pub(crate) fn remove_inputs(&self) -> Result<()> {
        let Ok(text) = fs::read_to_string(self.path().join(LIST)) else { return Ok(()) };
        for name in toml::from_str::<List>(&text)?.copied {
            let copy = self.inside(&name)?;
            fs::remove_file(&copy).ok();
            for folder in copy.ancestors().skip(1).take_while(|folder| *folder != self.path()) {
                fs::remove_dir(folder).ok();
            }
        }
        Ok(fs::remove_file(self.path().join(LIST))?)
    }
}
