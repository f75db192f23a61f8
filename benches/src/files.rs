//! What it takes to inspect a large SCL file and a large capture.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::harness::{Row, product};
use crate::inputs::{IedContents, MOSTLY_SETTINGS, ONLY_DATA_SETS, write_capture, write_station};
use crate::process::{Cost, cost, seconds};

const SCL_OCTETS: usize = 200_000_000;
const CAPTURE_OCTETS: usize = 1_000_000_000;

pub(crate) fn rows() -> Result<Vec<Row>> {
    let folder = tempfile::tempdir()?;
    let [scl, capture] = ["large.scd", "large.pcapng"].map(|name| folder.path().join(name));
    let (blocks, copies) = (
        write_station(&scl, SCL_OCTETS, ONLY_DATA_SETS)?,
        write_capture(&capture, CAPTURE_OCTETS)?,
    );

    let (found, Cost { seconds, megabytes, .. }) = inspect(&scl)?;
    let has_all = |blocks_found: &Vec<Value>| {
        blocks_found.len() == blocks && blocks_found.iter().all(|block| block["pdu_bytes"].is_u64())
    };
    ensure!(found["control_blocks"].as_array().is_some_and(has_all), "it did not load whole");
    let of_scl = Row {
        what: format!("An SCD of 200 MB, with {blocks} control blocks"),
        found: format!("{seconds:.1} s and {megabytes:.0} MB"),
        target: "under 15 s and 1 GB",
        met: seconds < 15.0 && megabytes < 1000.0,
    };
    let (found, Cost { seconds, megabytes, .. }) = inspect(&capture)?;
    ensure!(
        found["cut_short"].is_null() && found["frames"].as_u64() > Some(copies),
        "it was not read whole"
    );
    let of_capture = Row {
        what: format!("A capture of 1 GB, with {} frames", found["frames"]),
        found: format!("{seconds:.1} s and {megabytes:.0} MB"),
        target: "under 100 MB",
        met: megabytes < 100.0,
    };
    Ok(vec![
        of_scl,
        of_capture,
        against_xmllint(folder.path(), "mostly settings", MOSTLY_SETTINGS)?,
        against_xmllint(folder.path(), "only data sets", ONLY_DATA_SETS)?,
    ])
}

fn inspect(file: &Path) -> Result<(Value, Cost)> {
    let printed = file.with_extension("json");
    let cost = cost(
        product("triptime")?.args(["inspect", "--json"]).arg(file).stdout(File::create(&printed)?),
    )?;
    Ok((serde_json::from_slice(&fs::read(printed)?)?, cost))
}

/// `inspect` and xmllint take turns on an SCD of 120 MB.
fn against_xmllint(folder: &Path, what: &str, contents: IedContents) -> Result<Row> {
    const PAIRS: usize = 7;
    let scl = folder.join("compared.scd");
    write_station(&scl, 120_000_000, contents)?;
    let mut pairs = Vec::new();
    for _ in 0..PAIRS {
        let theirs = seconds(Command::new("xmllint").args(["--stream", "--noout"]).arg(&scl))?;
        pairs.push([seconds(product("triptime")?.arg("inspect").arg(&scl))? / theirs, theirs]);
    }
    pairs.sort_by(|one, other| one[0].total_cmp(&other[0]));
    let ([ratio, theirs], least, most) = (pairs[PAIRS / 2], pairs[0][0], pairs[PAIRS - 1][0]);
    Ok(Row {
        what: format!("`inspect` of 120 MB, {what}, against `xmllint --stream`"),
        found: format!("{ratio:.2}x ({least:.2} to {most:.2}) of {theirs:.2} s"),
        target: "at most 0.6x",
        met: ratio <= 0.6,
    })
}
