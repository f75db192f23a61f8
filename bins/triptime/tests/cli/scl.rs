//! SCL files: `inspect`, `init --from`, and tests that name a control block.

use std::fs;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};
use triptime_testkit::tshark::Tshark;
use triptime_testkit::{corpus, python_peer, stdout_of};

use crate::{assert_has, workspace};

pub(crate) const STATION: &str = include_str!("station.scd");

fn with(file: impl AsRef<[u8]>, scenario: &str) -> Workspace {
    let workspace = workspace(scenario);
    fs::write(workspace.path("a.scd"), file).unwrap();
    workspace
}

pub(crate) fn json_of(workspace: &Workspace, arguments: &[&str]) -> Value {
    let printed = Printed::of(workspace.command(arguments).arg("--json"), 0);
    serde_json::from_str(&printed.stdout).unwrap()
}

fn inspect(file: impl AsRef<[u8]>) -> Value {
    json_of(&with(file, ""), &["inspect", "a.scd"])
}

fn refusal(file: &str) -> String {
    Printed::of(&mut with(file, "").command(&["inspect", "a.scd"]), 2).stderr
}

fn line_of(text: &str) -> usize {
    1 + STATION.lines().position(|line| line.contains(text)).unwrap()
}

#[test]
fn numbers_are_hex_names_hold_within_their_ied_and_a_faulty_block_is_placed_and_costs_only_itself()
{
    let found = inspect(STATION);
    let blocks = found["control_blocks"].as_array().unwrap();
    let names = [
        "ALD0/LLN0$BR$events01",
        "ALD0/LLN0$GO$trip",
        "ALD0/LLN0$GO$full",
        "ALD0/LLN0$MS$samples",
        "BLD0/LLN0$GO$trip",
        "BLD0/LLN0$GO$broken",
    ];
    assert_eq!(Vec::from_iter(blocks.iter().map(|block| &block["reference"])), names);
    let (trip, fields) =
        (&blocks[1], ["destination", "appid", "vlan", "priority", "min_time_ns", "id"]);
    assert_eq!(
        json!(fields.map(|field| &trip[field])),
        json!(["01-0C-CD-01-00-01", 0x1000, 16, 6, 4_000_000, "Schütz"])
    );
    assert_eq!(
        trip["data_set"]["layout"],
        "boolean, {boolean, quality, timestamp}, [3 * {{int32}, quality}], int32"
    );
    assert_eq!(
        (&blocks[3]["frames_per_s"], &blocks[0]["destination"]),
        (&json!(2400.0), &json!("192.0.2.50"))
    );
    assert_eq!(
        (&blocks[4]["data_set"]["layout"], &blocks[4]["appid"]),
        (&json!("quality"), &Value::Null)
    );
    assert_eq!((&blocks[5]["data_set"], &found["edition"]), (&Value::Null, &json!("2.1")));

    let printed = Printed::of(&mut with(STATION, "").command(&["inspect", "a.scd"]), 0).stdout;
    assert_has(
        &printed,
        &format!(
            "line {}: BLD0/LLN0$GO$trip: it has no address",
            line_of(r#"name="trip" datSet="Set" appID="B""#)
        ),
    );
    assert_has(
        &printed,
        &format!(
            "line {}: BLD0/LLN0$GO$broken: its data set's member LD0/Q0GGIO1.Ind: its IED has no such",
            line_of("name=\"Borrowed\"")
        ),
    );
}

#[test]
fn a_test_publishes_the_control_blocks_very_data_set_as_tshark_reads_it() {
    let Some(tshark) = Tshark::find() else { return };
    let workspace = with(
        STATION,
        "[defaults]\nscl = 'a.scd'\nmessages = 32
         [[test]]\ntransport = 'goose'\ncontrol_block = 'A/LD0/trip'\nsecurity = 'aes-gmac-128'
         [[test]]\ntransport = 'sv'\ncontrol_block = 'SAMPLES'\npattern = 'round-trip'
         [[test]]\ntransport = 'mms'\ncontrol_block = 'ALD0/LLN0.events'",
    );
    assert!(!workspace.run(&["--capture"], 0).stdout.contains("timestamp}"));
    let (cells, blocks) = (workspace.cells(), &inspect(STATION)["control_blocks"]);
    assert!(cells.iter().all(|cell| delivered(cell) > 16));
    let first = |cell: usize, filter, fields: &[&str]| {
        assert!(
            tshark
                .fields(
                    &workspace.output(&cells[cell]["capture"]),
                    "_ws.malformed",
                    &["frame.number"]
                )
                .is_empty()
        );
        let frame =
            tshark.fields(&workspace.output(&cells[cell]["capture"]), filter, fields).remove(0);
        Vec::from_iter(fields.iter().map(|field| frame[*field].join(" ")))
    };
    let fields = [
        "eth.dst",
        "vlan.id",
        "goose.appid",
        "goose.gocbRef",
        "goose.datSet",
        "goose.confRev",
        "goose.numDatSetEntries",
        "goose.Data",
    ];
    // The choices of Data: 1 is an array, 2 a structure, 3 a boolean, 4 bits, 5 an integer, 17 a time.
    let types = format!("3 2 3 4 17 1 {}5", "2 2 5 4 ".repeat(3));
    assert_eq!(
        first(1, "goose", &fields),
        [
            "01:0c:cd:01:00:01",
            "16",
            "0x1000",
            "ALD0/LLN0$GO$trip",
            "ALD0/LLN0$Set",
            "300",
            "4",
            &types
        ]
    );
    let fields = ["sv.svID", "sv.datSet", "sv.confRev", "sv.smpRate", "sv.smpMod", "frame.len"];
    let expected = [
        "AMU01 AMU01",
        "ALD0/LLN0$Samples ALD0/LLN0$Samples",
        "7 7",
        "4800 4800",
        "1 1",
        &blocks[3]["frame_bytes"].to_string(),
    ];
    assert_eq!(first(2, "sv.appid == 0x4001", &fields), expected);
    assert_eq!(
        (&cells[2]["params"]["rate"], &cells[3]["params"]["size"]),
        (&json!(2400), &blocks[0]["pdu_bytes"])
    );
}

#[test]
fn init_writes_a_scenario_for_the_station_and_names_the_frames_that_would_exceed_the_mtu() {
    let workspace = with(STATION, "");
    let printed = Printed::of(&mut workspace.command(&["init", "--from", "a.scd"]), 0).stdout;
    assert_has(&printed, "These 1 may exceed");
    assert_has(&printed, "ALD0/LLN0$GO$full: 15");
    let table =
        Printed::of(&mut workspace.command(&["run", "a.toml", "--quick", "--out", "out"]), 0)
            .stdout;
    assert_has(&table, "once secured, the frame would carry");
    let is_secured = |cell: &&Value| cell["params"]["security"] != "none" && cell["status"] == "ok";
    assert!(workspace.cells().iter().filter(is_secured).all(|cell| cell["overhead"].is_object()));
    assert_eq!(workspace.cells().len(), 3 * 4 + 2);
}

/// Writes a scenario for a file. Returns what `init` printed, and the cells that `check` then finds.
fn init_and_check(file: &str) -> (Workspace, String, Vec<Value>) {
    let workspace = with(file, "");
    let printed = Printed::of(&mut workspace.command(&["init", "--from", "a.scd"]), 0).stdout;
    let cells = json_of(&workspace, &["check", "a.toml"])["cells"].as_array().unwrap().clone();
    (workspace, printed, cells)
}

#[test]
fn only_does_not_match_the_name_of_a_file() {
    let scenario = "[defaults]\nscl = 'goose-sv.scd'\nmessages = 4\n\
        [[test]]\ntransport = 'goose'\ncontrol_block = 'A/trip'\n[[test]]\ntransport = 'sv'\ncontrol_block = 'samples'";
    let workspace = workspace(scenario).beside_others();
    fs::write(workspace.path("goose-sv.scd"), STATION).unwrap();
    workspace.run(&["--only", "sv"], 0);
    assert!(workspace.cells().iter().all(|cell| cell["params"]["transport"] == "sv"));
}

#[test]
fn every_file_in_the_corpus_loads_as_an_xml_parser_reads_it_and_its_frames_have_the_stated_size() {
    let Some(corpus) = corpus().filter(|_| python_peer("read_scl.py").is_some()) else { return };
    let mut sized = 0;
    for path in fs::read_dir(corpus.join("scl")).unwrap().map(|entry| entry.unwrap().path()) {
        let (workspace, file) = (workspace(""), path.to_str().unwrap());
        let ours =
            json_of(&workspace, &["inspect", file])["control_blocks"].as_array().unwrap().clone();
        let theirs: Vec<Value> =
            serde_json::from_str(&stdout_of(python_peer("read_scl.py").unwrap().arg(file)))
                .unwrap();
        assert_eq!(ours.len(), theirs.len(), "{file}");
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert!(
                ["kind", "ied", "name", "appid"].iter().all(|&field| ours[field] == theirs[field]),
                "{ours} {theirs}"
            );
            assert!(ours["data_set"].is_null() || ours["data_set"]["members"] == theirs["members"]);
        }
        if ours.iter().all(|block| block["pdu_bytes"].is_null()) {
            continue;
        }
        Printed::of(&mut workspace.command(&["init", "all", "--from", file]), 0);
        let plan = json_of(&workspace, &["check", "all.toml"]);
        for cell in plan["cells"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|cell| cell["params"]["security"] == "none" && cell["frame_bytes"].is_u64())
            .filter(|cell| ["goose", "sv"].map(Value::from).contains(&cell["test"]))
        {
            let block = ours
                .iter()
                .find(|block| block["reference"] == cell["params"]["control_block"])
                .unwrap();
            assert_eq!(cell["frame_bytes"], block["frame_bytes"], "{block}");
            sized += 1;
        }
    }
    assert!(sized > 50, "{sized}");
}

mod offline {
    use super::*;

    #[test]
    fn a_control_block_that_cannot_run_costs_only_itself_and_is_named() {
        let routed_to = |address: &str| {
            STATION.replacen(
                r#"<P type="MAC-Address">"#,
                &format!(r#"<P type="IP">{address}</P><P type="x">"#),
                1,
            )
        };
        let (_, _, cells) = init_and_check(&routed_to("192.0.2.9"));
        assert!(
            cells
                .iter()
                .any(|cell| cell["params"]["destination"] == "unicast" && cell["status"] == "ok")
        );

        let (workspace, printed, cells) = init_and_check(&routed_to("ff01::9"));
        assert!(cells.iter().all(|cell| cell["test"] != "r-goose"));
        for text in [printed, fs::read_to_string(workspace.path("a.toml")).unwrap()] {
            assert_has(&text, "ALD0/LLN0$RG$trip: \"ff01::9\" never leaves its host");
            assert_has(&text, "BLD0/LLN0$GO$broken: line");
        }
    }

    #[test]
    fn a_control_block_that_is_ambiguous_or_unknown_is_a_mistake_and_a_faulty_one_is_unsupported() {
        let check = |keys: &str, code| {
            let workspace = with(STATION, &format!("[[test]]\ntransport = 'goose'\n{keys}"));
            let printed = Printed::of(&mut workspace.command(&["check", "scenario.toml"]), code);
            printed.stdout + &printed.stderr
        };
        for (keys, code, cause) in [
            ("scl = 'a.scd'\ncontrol_block = 'trip'", 2, "several goose control blocks"),
            ("scl = 'a.scd'\ncontrol_block = 'brokn'", 2, "did you mean \"broken\""),
            ("scl = 'a.scd'", 2, "needs a `control_block`"),
            ("control_block = 'trip'", 2, "add `scl`"),
            ("scl = 'b.scd'\ncontrol_block = 'trip'", 2, "cannot read"),
            ("scl = 'a.scd'\ncontrol_block = 'broken'", 4, "unsupported: line"),
        ] {
            assert_has(&check(keys, code), cause);
        }
    }

    #[test]
    fn a_control_block_with_fixed_offsets_is_sent_at_its_full_size() {
        let file = STATION
            .replace(r#"<GSEControl name="trip""#, r#"<GSEControl fixedOffs="true" name="trip""#);
        let block = inspect(&file)["control_blocks"][1].take();
        let (_, _, cells) = init_and_check(&file);
        let control = cells
            .iter()
            .find(|cell| cell["params"]["control_block"] == block["reference"])
            .unwrap();
        assert!(
            number(&block["pdu_bytes"])
                > number(&inspect(STATION)["control_blocks"][1]["pdu_bytes"])
        );
        assert_eq!(control["frame_bytes"], block["frame_bytes"]);
    }

    #[test]
    fn a_file_gives_the_same_however_it_was_saved() {
        let declaring = |name: &str| STATION.replace("UTF-8", name);
        let utf16 = |text: &str, order: fn(u16) -> [u8; 2]| {
            Vec::from_iter(format!("\u{feff}{text}").encode_utf16().flat_map(order))
        };
        let latin1 =
            |text: &str| Vec::from_iter(text.chars().map(|letter| u8::try_from(letter).unwrap()));
        let prefixed =
            (STATION.replace('<', "<scl:").replace("<scl:/", "</scl:").replace("<scl:?", "<?"))
                .replace("scl:v:", "v:")
                .replace("xmlns=", "xmlns:scl=");
        let clean = inspect(STATION);
        for (name, file) in [
            ("BOM and CRLF", format!("\u{feff}{}", STATION.replace('\n', "\r\n")).into_bytes()),
            ("UTF-16LE", utf16(&declaring("UTF-16"), u16::to_le_bytes)),
            ("UTF-16BE", utf16(&declaring("utf-16"), u16::to_be_bytes)),
            ("UTF-16 that says UTF-8", utf16(STATION, u16::to_le_bytes)),
            ("UTF-8 that says UTF-16", declaring("UTF-16").into_bytes()),
            ("Latin-1", latin1(&declaring("ISO-8859-1"))),
            ("Windows", latin1(&declaring("windows-1252"))),
            ("prefixes", prefixed.into_bytes()),
            (
                "references",
                STATION.replace('ü', "&#252;").replace(">1000<", "> &#49;000 <").into_bytes(),
            ),
        ] {
            assert_eq!(inspect(file), clean, "{name}");
        }
    }

    #[test]
    fn a_type_that_doubles_at_every_level_is_summed_up_and_not_expanded() {
        let level = |number: usize| {
            let half =
                |name| format!(r#"<BDA name="{name}" bType="Struct" type="L{}"/>"#, number + 1);
            format!(r#"<DAType id="L{number}">{}{}</DAType>"#, half("a"), half("b"))
        };
        let types = String::from_iter((0..50).map(level))
            + r#"<DAType id="L50"><BDA name="a" bType="INT8"/></DAType></DataTypeTemplates>"#;
        let file = STATION
            .replace("</DataTypeTemplates>", &types)
            .replace(r#"bType="VisString64""#, r#"bType="Struct" type="L0""#);
        let full = &inspect(file)["control_blocks"][2];
        assert!(number(&full["pdu_bytes"]) > 1 << 50 && full["data_set"]["layout"].is_null());
    }

    #[test]
    fn an_assumed_frequency_is_shown_and_can_be_changed() {
        let per_period = STATION
            .replace("SmpPerSec", "SmpPerPeriod")
            .replace(r#"smpRate="4800""#, r#"smpRate="80""#);
        let (workspace, printed, _) = init_and_check(&per_period);
        assert_has(&printed, "taken at 50 Hz, which is assumed");
        assert_has(&Printed::of(&mut workspace.command(&["check", "a.toml"]), 0).stdout, "50 Hz");

        let sv = "[[test]]\ntransport = 'sv'\nscl = 'a.scd'\ncontrol_block = 'samples'\nsecurity = 'aes-gmac-128'\nassumed_frequency = 60";
        let values = |file: &str| {
            let cells = json_of(&with(file, sv), &["check", "scenario.toml"])["cells"].take();
            json!([0, 1].map(|cell| [
                &cells[cell]["params"]["rate"],
                &cells[cell]["params"]["assumed_frequency"]
            ]))
        };
        assert_eq!(values(&per_period), json!([[2400, "60 Hz"], [2400, "60 Hz"]]));
        assert_eq!(
            values(&per_period.replace("</SCL>", "<Line nomFreq='50'/></SCL>")),
            json!([[2000, null], [2000, null]])
        );
    }

    #[test]
    fn entities_cyclic_types_and_broken_files_are_refused_with_their_cause() {
        let laughs =
            STATION.replace("<SCL ", "<!DOCTYPE SCL [<!ENTITY a 'ha'><!ENTITY b '&a;&a;'>]><SCL ");
        let cyclic = STATION.replace(
            r#"<BDA name="i" bType="INT32"/>"#,
            r#"<BDA name="i" bType="Struct" type="Analogue"/>"#,
        );
        for (file, cause) in [
            (laughs, "line 2: it declares entities".to_owned()),
            (cyclic, format!("line {}: the type Analogue is cyclic", line_of("<DAType"))),
            (
                STATION[..STATION.find("<IED name=\"B").unwrap()].into(),
                "it ends before its SCL element does".into(),
            ),
            (
                STATION.replace("</Communication>", "</Comms>"),
                format!("line {}", line_of("</Communication>")),
            ),
            ("<html/>".into(), "its root element is html".into()),
            (String::new(), "neither an SCL file nor a capture".into()),
        ] {
            assert_has(&refusal(&file), &cause);
        }
    }
}
