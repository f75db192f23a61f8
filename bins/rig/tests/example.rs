//! The transport that `docs/maintainers/adding-a-plug-in.md` builds, which the rig has plugged in.
#![cfg(test)]

use triptime_testkit::run::{Workspace, delivered};
use triptime_testkit::tshark::Tshark;

#[test]
fn the_guides_scenario_runs_and_tshark_reads_its_frames() {
    let guide = include_str!("../../../docs/maintainers/adding-a-plug-in.md");
    let scenario = guide.split("```toml\n").find(|block| block.starts_with("[[test]]")).unwrap();
    let scenario = scenario.split("```").next().unwrap();
    let workspace = Workspace::new(env!("CARGO_BIN_EXE_triptime-rig"), scenario);
    workspace.run(&["--capture"], 0);
    let cells = workspace.cells();
    assert_eq!(Vec::from_iter(cells.iter().map(delivered)), [300; 4]);

    let Some(tshark) = Tshark::find() else { return };
    let fields = ["synphasor.frsize", "synphasor.checksum.status"];
    let frames = tshark.fields(&workspace.output(&cells[0]["capture"]), "synphasor", &fields);
    assert!(frames.len() >= 300);
    assert!(
        frames.iter().all(|frame| fields.map(|name| frame[name][0].as_str()) == ["46", "1"]),
        "{:?}",
        frames[0]
    );
}
