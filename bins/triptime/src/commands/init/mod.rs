mod capture;
mod schemes;
mod station;

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use triptime_scenario::Source;
use triptime_transport::Registry;

use self::schemes::MACS;
use super::inspect::Contents;
use crate::bundled;
use crate::process::print;

const TEMPLATE: &str = include_str!("../../../../../scenarios/template.toml");

pub(crate) fn init(name: Option<&Path>, from: Option<&Path>, registry: Registry) -> Result<()> {
    let name =
        name.or(from.and_then(Path::file_stem).map(Path::new)).unwrap_or(Path::new("scenario"));
    let bundled = bundled::bundled(name).filter(|_| from.is_none());
    let mut path = bundled.as_ref().map_or(name.into(), |it| PathBuf::from(&it.name));
    if path.extension().is_none_or(|it| it != "toml") {
        path.add_extension("toml");
    }
    let (text, remarks) = match from {
        Some(from) => derive(from, &path, registry)?,
        None => (bundled.map_or(TEMPLATE.into(), |it| it.text), Vec::new()),
    };
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    remarks.iter().for_each(|line| print(line));
    print(&format!("Wrote {}. Edit it, then give it to `triptime run`.", path.display()));
    Ok(())
}

/// The scenario for a file, and what to tell the user besides.
fn derive(from: &Path, scenario: &Path, registry: Registry) -> Result<(String, Vec<String>)> {
    let useless = || format!("cannot make a scenario of {}", from.display());
    Ok(match Contents::of(from, Default::default())? {
        Contents::Station(found) => {
            let is_beside = scenario.parent().is_none_or(|it| it.as_os_str().is_empty());
            let scl = if is_beside { from.into() } else { std::path::absolute(from)? };
            let text = station::scenario(&found, scl.to_str().context("its path is not UTF-8")?)
                .with_context(useless)?;
            let mut remarks = station::past_the_mtu(&found, &added_octets(registry)?);
            let unusable = found.control_blocks.iter().filter(|it| it.pdu_bytes.is_none()).count();
            remarks.extend((unusable > 0).then(|| format!("Control blocks that are left out, since they name no data set or a faulty one: {unusable}.")));
            (text, remarks)
        }
        Contents::Capture(found) => {
            let file = from.file_name().unwrap_or_default().to_string_lossy();
            (
                capture::scenario(&found, &file).with_context(useless)?,
                Vec::from_iter(found.cut_short.map(|why| format!("warning: {why}"))),
            )
        }
    })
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
