use std::fs::{self, File, OpenOptions};
use std::io::{BufWriter, ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use triptime_plugin::Secrets;

use crate::soak::Soak;
use crate::{FORMAT, Gate, Run};

const RESULTS: &str = "results.json";
const GATE: &str = "gate.json";
const SOAK: &str = "soak.json";
const SCENARIO: &str = "scenario.toml";

/// What a folder holds, by the command that wrote it.
#[expect(missing_docs, reason = "the names say it")]
pub enum Stored {
    Run(Box<Run>),
    Gate(Box<Gate>),
    Soak(Box<Soak>),
}

/// A run's folder.
#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    /// Claims `path` for a run of `scenario`. It must not exist, or be empty.
    pub fn create(path: &Path, scenario: &str) -> Result<Self> {
        let claim = || {
            fs::create_dir_all(path)?;
            ensure!(
                fs::read_dir(path)?.next().is_none(),
                "it is not empty, and a run never overwrites another"
            );
            // Of two runs that got this far together, only one can make the file.
            Ok(File::create_new(path.join(SCENARIO))?.write_all(scenario.as_bytes())?)
        };
        claim().with_context(|| format!("cannot write results to {}", path.display()))?;
        Ok(Self(path.into()))
    }

    /// Claims a new folder under `parent`, named after `stem` and the time.
    pub fn create_under(parent: &Path, stem: &str, scenario: &str) -> Result<Self> {
        let time = humantime::format_rfc3339_seconds(SystemTime::now())
            .to_string()
            .replace([':', '-'], "");
        let context =
            || format!("cannot make a folder in {}; name another with --out", parent.display());
        fs::create_dir_all(parent).with_context(context)?;
        let mut path = parent.join(format!("{stem}-{time}"));
        for attempt in 2.. {
            match fs::create_dir(&path) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    path = parent.join(format!("{stem}-{time}-{attempt}"));
                }
                made => {
                    made.with_context(context)?;
                    break;
                }
            }
        }
        Self::create(&path, scenario)
    }

    /// Reads a stored run.
    pub fn open(path: &Path) -> Result<(Self, Run)> {
        ensure!(!path.join(GATE).exists(), "{} holds a gate, and not a run", path.display());
        let folder = Self(path.into());
        folder.read_run().map(|run| (folder, run))
    }

    /// Reads whatever is stored at `path`.
    pub fn open_any(path: &Path) -> Result<(Self, Stored)> {
        ensure!(!path.is_file(), "{} is a file; name the folder that a run wrote", path.display());
        let folder = Self(path.into());
        let stored = match [GATE, SOAK].map(|name| path.join(name).exists()) {
            [true, _] => Stored::Gate(folder.read(GATE)?),
            [_, true] => {
                let soak: Box<Soak> = folder.read(SOAK)?;
                soak.calendar.check().with_context(|| format!("cannot use {SOAK}"))?;
                Stored::Soak(soak)
            }
            _ => Stored::Run(folder.read_run()?.into()),
        };
        Ok((folder, stored))
    }

    fn read_run(&self) -> Result<Run> {
        ensure!(
            self.0.join(RESULTS).exists() || !self.0.join(SCENARIO).exists(),
            "{} holds a scenario and no results: its gate or soak is still starting or running, or was killed before it could write any. A gate writes them at its end, so run it again",
            self.0.display()
        );
        let mut run: Run = self.read(RESULTS)?;
        run.migrate();
        Ok(run)
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let file = self.0.join(name);
        let read = || {
            let text = fs::read_to_string(&file)?;
            let Version { format } = serde_json::from_str(&text)?;
            ensure!(
                format == FORMAT,
                "it has format {format}, and this version of triptime reads {FORMAT}"
            );
            Ok(serde_json::from_str(&text)?)
        };
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The path of a file that its results name. They may have come from anyone.
    pub(crate) fn inside(&self, name: &str) -> Result<PathBuf> {
        let is_inside =
            Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(is_inside, "its results name {name:?}, which is outside the folder");
        Ok(self.0.join(name))
    }

    /// Writes `results.json` and `results.csv`.
    pub fn save(&self, run: &Run) -> Result<()> {
        self.replace(RESULTS, &(serde_json::to_string_pretty(run)? + "\n"))?;
        self.replace("results.csv", &crate::csv::table(run)?)
    }

    /// Writes `gate.json`.
    pub fn save_gate(&self, gate: &Gate) -> Result<()> {
        self.replace(GATE, &(serde_json::to_string_pretty(gate)? + "\n"))
    }

    /// Whether `soak.json` is there.
    pub fn holds_soak(&self) -> bool {
        self.0.join(SOAK).exists()
    }

    /// Writes `soak.json`, unless it is there. Nothing about a soak changes once it has begun.
    pub fn save_soak(&self, soak: &Soak) -> Result<()> {
        if self.holds_soak() {
            return Ok(());
        }
        self.replace(SOAK, &(serde_json::to_string_pretty(soak)? + "\n"))?;
        Ok(File::open(self.0.join(SOAK))?.sync_all()?)
    }

    /// Empties the folder of a soak in which no stream ever ran, and which so holds no measurement.
    /// If it holds anything else, only the copies of its scenario's files are removed.
    pub fn vacate(&self) -> Result<()> {
        self.remove_inputs()?;
        let own = [SCENARIO, SOAK, RESULTS, "results.csv", "report.html", "timeline.csv"];
        let entries = fs::read_dir(&self.0)?.map(|entry| Ok(entry?.path()));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        let (files, others): (Vec<_>, Vec<_>) =
            entries.iter().partition(|path| own.iter().any(|name| path.ends_with(name)));
        if others.iter().all(|&path| *path == self.logs() && fs::remove_dir(path).is_ok()) {
            files.into_iter().try_for_each(fs::remove_file)?;
        }
        Ok(())
    }

    /// The scenario's text.
    pub fn scenario(&self) -> Result<String> {
        fs::read_to_string(self.0.join(SCENARIO))
            .with_context(|| format!("cannot read {}", self.0.join(SCENARIO).display()))
    }

    /// Keeps other runners away until the file is dropped.
    pub fn lock(&self) -> Result<File> {
        let file = File::open(self.0.join(SCENARIO))?;
        file.try_lock().with_context(|| format!("another runner is using {}", self.0.display()))?;
        Ok(file)
    }

    /// Writes a file whole, or leaves the old one as it was.
    pub fn replace(&self, name: &str, content: &str) -> Result<()> {
        let write = || {
            let mut draft = tempfile::Builder::new()
                .permissions(PermissionsExt::from_mode(0o666))
                .tempfile_in(&self.0)?;
            draft.write_all(content.as_bytes())?;
            draft.persist(self.0.join(name))?;
            anyhow::Ok(())
        };
        write().with_context(|| self.cannot_write(name))
    }

    pub(crate) fn cannot_write(&self, name: &str) -> String {
        format!("cannot write {}", self.0.join(name).display())
    }

    /// A new folder among the system's temporary files, for when this one is read-only or its disk is
    /// full. It shows this one's measurements through links, and takes the files that are made of them.
    pub fn stand_in(&self) -> Result<Self> {
        let measurements =
            if self.holds_soak() { [SOAK, "logs"] } else { ["histograms", "captures"] };
        let stand_in = tempfile::Builder::new().prefix("triptime-").tempdir()?;
        for name in measurements.into_iter().chain([SCENARIO]) {
            let original = std::path::absolute(self.0.join(name))?;
            if original.exists() {
                std::os::unix::fs::symlink(original, stand_in.path().join(name))?;
            }
        }
        Ok(Self(stand_in.keep()))
    }

    /// Writes a cell's keys, for their owner alone to read.
    pub fn export_keys(&self, cell: &str, keys: &Secrets) -> Result<()> {
        for (name, secret) in keys {
            let name = format!("keys/{cell}.{name}");
            // Each trial of a search has keys of its own, and the last one's are kept.
            fs::remove_file(self.inside(&name)?).ok();
            let mut file = self.new_file_with_mode(&name, 0o600)?;
            file.write_all(secret.expose()).with_context(|| self.cannot_write(&name))?;
        }
        Ok(())
    }

    /// Creates a file that can be made again from others, in place of any earlier one.
    pub(crate) fn rewrite(&self, name: &str) -> Result<BufWriter<File>> {
        fs::remove_file(self.inside(name)?).ok();
        self.new_file(name)
    }

    pub(crate) fn new_file(&self, name: &str) -> Result<BufWriter<File>> {
        self.new_file_with_mode(name, 0o666).map(BufWriter::new)
    }

    fn new_file_with_mode(&self, name: &str, mode: u32) -> Result<File> {
        let path = self.inside(name)?;
        let create = || {
            path.parent().map(fs::create_dir_all).transpose()?;
            OpenOptions::new().write(true).create_new(true).mode(mode).open(&path)
        };
        create().with_context(|| format!("cannot write {}", path.display()))
    }

    /// What holds its logs, as a daemon's `state` does.
    pub fn logs(&self) -> PathBuf {
        self.path().join("logs")
    }
}
