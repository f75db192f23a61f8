mod capture;
mod schemes;
mod station;
mod trial;
mod whole_station;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use triptime_plugin::Registry;
use triptime_scenario::Source;

use self::schemes::MACS;
use self::trial::Trial;
use super::inspect::{self, Contents};
use crate::bundled;
use crate::process::print;

const TEMPLATE: &str = include_str!("../../../../../scenarios/template.toml");
const DAEMON: &str = include_str!("../../../../../deploy/daemon.toml");

/// Writes a daemon's configuration.
pub(crate) fn init_daemon(name: Option<&Path>) -> Result<()> {
    let path = write_new(name.unwrap_or(Path::new("daemon")), DAEMON)?;
    print(&format!(
        "Wrote {}. Edit it, then start the daemon:\n  triptime daemon --config {0}",
        path.display()
    ));
    Ok(())
}

/// Writes a TOML file of this name, and never over another. Returns its path.
fn write_new(name: &Path, text: &str) -> Result<PathBuf> {
    let mut path = name.to_owned();
    if path.extension().is_none_or(|extension| extension != "toml") {
        path.add_extension("toml");
    }
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display())).map(|()| path)
}

pub(crate) fn init(name: Option<&Path>, from: Option<&Path>, registry: Registry) -> Result<()> {
    let name =
        name.or(from.and_then(Path::file_stem).map(Path::new)).unwrap_or(Path::new("scenario"));
    let bundled = bundled::bundled(name).filter(|_| from.is_none());
    let path = bundled.as_ref().map_or(name.into(), |example| PathBuf::from(&example.name));
    let (text, remarks) = match from {
        Some(from) => derive(from, &path, registry)?,
        None => (bundled.map_or(TEMPLATE.into(), |example| example.text), Vec::new()),
    };
    let path = write_new(&path, &text)?;
    remarks.iter().for_each(|line| print(line));
    let has_station = text.lines().any(|line| line.starts_with("station = "));
    let command = if has_station { "predict" } else { "run" };
    print(&format!(
        "Wrote {}. Edit it, then give this command:\n  triptime {command} {0}",
        path.display()
    ));
    Ok(())
}

/// The scenario for a file, and what to tell the user besides.
fn derive(from: &Path, scenario: &Path, registry: Registry) -> Result<(String, Vec<String>)> {
    let mut trial = Trial::new(registry);
    let mut of_station = None;
    let (text, mut remarks) = match Contents::of(from, Default::default())? {
        Contents::Station(found) => {
            let is_beside = scenario.parent().is_none_or(|folder| folder.as_os_str().is_empty());
            let scl = if is_beside { from.into() } else { std::path::absolute(from)? };
            let text;
            (text, of_station) = station::scenario(
                &found,
                scl.to_str().context("its path is not UTF-8")?,
                &mut trial,
            )?;
            let mut remarks = station::past_the_mtu(&found, &added_octets(registry)?);
            remarks.extend(inspect::station::frequencies(&found));
            let warnings = found.warnings.len();
            remarks.extend((warnings > 0).then(|| {
                format!("Warnings about the file: {warnings}. `triptime inspect` shows them.")
            }));
            (text, remarks)
        }
        Contents::Capture(found) => {
            let file = from.file_name().unwrap_or_default().to_string_lossy();
            let remarks = inspect::capture::passed_over(&found)
                .into_iter()
                .chain(inspect::capture::warnings(&found));
            (capture::scenario(&found, &file, &mut trial)?, remarks.collect())
        }
    };
    remarks.extend(trial.remarks().into_iter().chain(of_station));
    if !text.contains("\n[[test]]\n") {
        remarks.iter().for_each(|line| print(line));
        bail!("cannot make a scenario of {}: it has no stream that can run", from.display());
    }
    Ok((text + &trial.comments(), remarks))
}

/// What each of those MACs puts on a frame, as the transport itself says.
fn added_octets(registry: Registry) -> Result<Vec<(String, u64)>> {
    let plan = Source::new("", &format!("[[test]]\ntransport = \"goose\"\nsecurity = {MACS}"))
        .plan(registry)?;
    let sized = |cell: &triptime_scenario::Cell| {
        Some((cell.params.0.get("security")?.to_string(), cell.ways()[0].octets()? as u64))
    };
    let cells = Vec::from_iter(plan.tests[0].cells.iter().filter_map(sized));
    Ok(cells[1..]
        .iter()
        .map(|(name, octets)| (format!("with {name}"), octets - cells[0].1))
        .collect())
}
