//! What it takes to inspect a large SCL file and a large capture.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::harness::{Row, product};
use crate::process::{Cost, cost};

const SCL_OCTETS: usize = 200_000_000;
const CAPTURE_OCTETS: usize = 1_000_000_000;

pub(crate) fn rows() -> Result<Vec<Row>> {
    let folder = tempfile::tempdir()?;
    let [scl, capture] = ["large.scd", "large.pcapng"].map(|name| folder.path().join(name));
    let (blocks, copies) = (write_station(&scl)?, write_capture(folder.path(), &capture)?);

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
    Ok(vec![of_scl, of_capture])
}

fn inspect(file: &Path) -> Result<(Value, Cost)> {
    let printed = file.with_extension("json");
    let cost = cost(
        product("triptime")?.args(["inspect", "--json"]).arg(file).stdout(File::create(&printed)?),
    )?;
    Ok((serde_json::from_slice(&fs::read(printed)?)?, cost))
}

/// Nearly all of it is data sets, of which nothing can be passed over. Returns its control blocks.
fn write_station(path: &Path) -> Result<usize> {
    const SETS: usize = 20;
    const NODES: usize = 50;
    let mut device = String::from(
        r#"<AccessPoint name="S1"><Server><LDevice inst="LD0"><LN0 lnClass="LLN0" inst="" lnType="N">"#,
    );
    for set in 0..SETS {
        writeln!(
            device,
            r#"<GSEControl name="g{set}" datSet="s{set}" appID="g" confRev="1"/><DataSet name="s{set}">"#
        )?;
        (0..NODES).try_for_each(|node| writeln!(device, r#"<FCDA ldInst="LD0" prefix="" lnClass="GGIO" lnInst="{node}" doName="Ind" fc="ST"/>"#))?;
        device += "</DataSet>";
    }
    device += "</LN0>";
    (0..NODES).try_for_each(|node| {
        writeln!(device, r#"<LN lnClass="GGIO" inst="{node}" lnType="N"/>"#)
    })?;
    let (mut file, ieds) = (BufWriter::new(File::create(path)?), SCL_OCTETS.div_ceil(device.len()));
    writeln!(
        file,
        r#"<SCL xmlns="http://www.iec.ch/61850/2003/SCL" version="2007" revision="B">"#
    )?;
    (0..ieds).try_for_each(|ied| {
        writeln!(file, r#"<IED name="I{ied}">{device}</LDevice></Server></AccessPoint></IED>"#)
    })?;
    let status =
        r#"<DA name="stVal" fc="ST" bType="BOOLEAN"/><DA name="q" fc="ST" bType="Quality"/>"#;
    write!(
        file,
        r#"<DataTypeTemplates><LNodeType id="N"><DO name="Ind" type="S"/></LNodeType><DOType id="S">{status}</DOType></DataTypeTemplates></SCL>"#
    )?;
    file.flush()?;
    Ok(ieds * SETS)
}

/// A pcapng file may have any number of sections, so it is a run's captures over and over. Returns how
/// many times.
fn write_capture(folder: &Path, path: &Path) -> Result<u64> {
    let tests = "[[test]]\ntransport = ['goose', 'sv', 'mms']\n[[test]]\ntransport = 'r-goose'\nsize = 3000";
    fs::write(folder.join("all.toml"), tests)?;
    let mut run = product("triptime")?;
    run.args(["run", "all.toml", "--capture", "--out", "out"])
        .current_dir(folder)
        .stdout(Stdio::null());
    ensure!(run.status()?.success(), "the run failed");
    let each = fs::read_dir(folder.join("out/captures"))?.map(|entry| fs::read(entry?.path()));
    let (all, mut file) = (each.collect::<Result<Vec<_>, _>>()?.concat(), File::create(path)?);
    let copies = CAPTURE_OCTETS.div_ceil(all.len());
    (0..copies).try_for_each(|_| file.write_all(&all))?;
    Ok(copies as u64)
}
