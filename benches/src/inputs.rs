//! Made-up SCL files and captures of any size.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Result, ensure};

use crate::harness::product;

/// What each IED of an SCD holds.
#[derive(Clone, Copy)]
pub(crate) struct IedContents {
    data_sets: usize,
    nodes: usize,
    settings_of_a_node: usize,
}

/// As engineering tools write them: mostly the settings and descriptions of data objects.
pub(crate) const MOSTLY_SETTINGS: IedContents =
    IedContents { data_sets: 4, nodes: 50, settings_of_a_node: 24 };
/// The worst case, in which nothing can be passed over.
pub(crate) const ONLY_DATA_SETS: IedContents =
    IedContents { data_sets: 20, nodes: 50, settings_of_a_node: 0 };

/// Writes an SCD of about so many octets. Returns how many control blocks it has.
pub(crate) fn write_station(path: &Path, octets: usize, contents: IedContents) -> Result<usize> {
    let mut device = String::from(
        r#"<AccessPoint name="S1"><Server><LDevice inst="LD0"><LN0 lnClass="LLN0" inst="" lnType="N">"#,
    );
    for set in 0..contents.data_sets {
        writeln!(
            device,
            r#"<GSEControl name="g{set}" datSet="s{set}" appID="g" confRev="1"/><DataSet name="s{set}">"#
        )?;
        for node in 0..contents.nodes {
            writeln!(
                device,
                r#"<FCDA ldInst="LD0" prefix="" lnClass="GGIO" lnInst="{node}" doName="Ind" fc="ST"/>"#
            )?;
        }
        device += "</DataSet>";
    }
    device += "</LN0>";
    for node in 0..contents.nodes {
        writeln!(device, r#"<LN lnClass="GGIO" inst="{node}" lnType="N">"#)?;
        for setting in 0..contents.settings_of_a_node {
            writeln!(
                device,
                r#"            <DOI name="Ind{setting}" desc="Indication {setting}">
              <DAI name="d" valKind="Set" sAddr="1.{node}.{setting}">
                <Val>Signal {setting}</Val>
              </DAI>
            </DOI>"#
            )?;
        }
        device += "</LN>";
    }
    let (mut file, ieds) = (BufWriter::new(File::create(path)?), octets.div_ceil(device.len()));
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
    Ok(ieds * contents.data_sets)
}

/// A pcapng file may have any number of sections, so it is a run's captures over and over. Returns how
/// many times.
pub(crate) fn write_capture(path: &Path, octets: usize) -> Result<u64> {
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    let tests = "[defaults]\nmessages = 1000\n[[test]]\ntransport = ['goose', 'sv', 'mms']\n[[test]]\ntransport = 'r-goose'\nsize = 3000";
    fs::write(folder.join("all.toml"), tests)?;
    let mut run = product("triptime")?;
    run.args(["run", "all.toml", "--capture", "--out", "out"])
        .current_dir(folder)
        .stdout(Stdio::null());
    ensure!(run.status()?.success(), "the run failed");
    let each = fs::read_dir(folder.join("out/captures"))?.map(|entry| fs::read(entry?.path()));
    let (all, mut file) = (each.collect::<Result<Vec<_>, _>>()?.concat(), File::create(path)?);
    let copies = octets.div_ceil(all.len());
    (0..copies).try_for_each(|_| file.write_all(&all))?;
    Ok(copies as u64)
}
