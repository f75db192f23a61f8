//! A whole station: its subscriptions, its prediction, and one relay's view with real frames.

mod by_hand;
mod input;

use std::fs;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, delivered, number};
use triptime_testkit::station::{Block, Sends, scd};
use triptime_testkit::{corpus, python_peer, root, stdout_of};

use crate::{assert_has, workspace};

const HMAC: &str = "security = 'hmac-sha256-128'";
const TRIP: Sends = Sends::Goose(2);
const SAMPLES: Sends = Sends::Samples(4000);

/// A test of a station with these control blocks. Its IEDs sign and verify in `micros`, and their
/// stacks and MACsec take no time.
fn station(blocks: &[Block], micros: [u64; 2], keys: &str) -> Workspace {
    let workspace =
        workspace(&format!("[[test]]\nstation = 'station.scd'\nprocessor = 'relay.toml'\n{keys}"));
    let [protect, verify] = micros;
    let processor = format!(
        "send = '0s'\nreceive = '0s'\n[[cost]]\nsecurity = ['hmac-sha256-128', 'aes-gmac-128']\nprotect = '{protect}us'\nverify = '{verify}us'\n\
         [[cost]]\nmacsec = 'gcm-aes-128'\ntotal = '0s'"
    );
    fs::write(workspace.path("relay.toml"), processor).unwrap();
    fs::write(workspace.path("station.scd"), scd(blocks)).unwrap();
    workspace
}

/// So many IEDs, from P10 on, each of which sends one control block to R.
fn publishers(count: usize, sends: Sends) -> Vec<Block> {
    let letter = if matches!(sends, Sends::Goose(_)) { 'P' } else { 'M' };
    (10..10 + count).map(|number| Block::new(&format!("{letter}{number}"), sends, &["R"])).collect()
}

#[track_caller]
fn predict(workspace: &Workspace, code: i32) -> Printed {
    fs::remove_dir_all(workspace.path("out")).ok();
    Printed::of(&mut workspace.command(&["predict", "scenario.toml", "--out", "out"]), code)
}

/// The paths of the last profile, after a prediction.
#[track_caller]
fn paths(workspace: &Workspace) -> Vec<Value> {
    predict(workspace, 0);
    let mut cells = workspace.cells();
    let last = cells.last().unwrap()["path"]["prediction"].clone();
    cells.retain(|cell| cell["path"]["prediction"] == last);
    cells
}

fn answer(workspace: &Workspace) -> String {
    workspace.results()["tests"][0]["answers"][0]["text"].as_str().unwrap().into()
}

#[test]
fn subscriptions_agree_with_a_reading_in_python_on_every_file_of_the_corpus() {
    let (Some(corpus), Some(_)) = (corpus(), python_peer("read_subscriptions.py")) else { return };
    let files = fs::read_dir(corpus.join("scl")).unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for file in files.chain([root().join("scenarios/stations/example.scd")]) {
        let theirs: Vec<[String; 2]> = serde_json::from_str(&stdout_of(
            python_peer("read_subscriptions.py").unwrap().arg(&file),
        ))
        .unwrap();
        let found: Value = serde_json::from_str(&stdout_of(
            workspace("").command(&["inspect", "--json"]).arg(&file),
        ))
        .unwrap();
        let pair = |subscription: &Value| {
            let mut blocks = found["control_blocks"].as_array().unwrap().iter();
            let block =
                blocks.find(|block| block["reference"] == subscription["control_block"]).unwrap();
            let name = ["ied", "logical_device", "name"]
                .map(|part| block[part].as_str().unwrap())
                .join("/");
            [subscription["subscriber"].as_str().unwrap().to_owned(), name]
        };
        let mut ours = Vec::from_iter(found["subscriptions"].as_array().unwrap().iter().map(pair));
        ours.sort();
        assert_eq!(ours, theirs, "{}", file.display());
        count += ours.len();
    }
    assert!(count > 200, "{count}");
}

#[test]
fn a_run_measures_the_relay_with_the_slowest_trip_and_sets_the_prediction_beside_it() {
    let mut blocks = [publishers(3, TRIP), publishers(1, Sends::Samples(500))].concat();
    blocks.extend([Block::new("R", TRIP, &["P10"]), Block::new("X", TRIP, &["P11"])]);
    let keys = format!(
        "{HMAC}\nmessages = 24\nwait = 'block'\ndeadline = '2s'\nmulticast = 'flooded'\ngoose_first = true"
    );
    let workspace = station(&blocks, [300, 300], &keys).beside_others();
    let file = fs::read_to_string(workspace.path("relay.toml")).unwrap();
    fs::write(
        workspace.path("relay.toml"),
        file.replace("send = '0s'\nreceive = '0s'", "send = '200us'\nreceive = '200us'"),
    )
    .unwrap();
    let planned: Value = serde_json::from_str(&stdout_of(&mut workspace.command(&[
        "check",
        "scenario.toml",
        "--json",
    ])))
    .unwrap();
    let printed = workspace.run(&[], 0).stdout;

    let (results, cells) = (workspace.results(), workspace.cells());
    let ids = |cells: &[Value]| {
        std::collections::BTreeSet::from_iter(cells.iter().map(|cell| cell["id"].to_string()))
    };
    assert_eq!(ids(planned["cells"].as_array().unwrap()), ids(&cells));
    let relay = &results["tests"][0]["predictions"][1]["measured"];
    let cell = cells.iter().find(|cell| cell["id"] == relay["cell"]).unwrap();
    assert_eq!(
        [&relay["ied"], &cell["params"]["relay"], &cell["origin"]],
        ["R", "R", "emulated_processor"]
    );
    assert_eq!(delivered(cell), 24, "{cell}");
    assert_eq!(cell["evidence"]["proof"].as_array().unwrap().len(), 3);
    // No host can verify the three trips sooner than their publishers sign and this relay verifies.
    assert!(number(&cell["metrics"]["latency"]["min_ns"]) > 500_000 + 3 * 500_000, "{cell}");
    assert!(number(&relay["predicted_p50_ns"]) > 500_000 + 3 * 500_000, "{relay}");
    assert_has(&printed, "p99 predicted");
}

mod offline {
    use super::*;

    #[test]
    fn the_answer_is_yes_only_if_every_ied_on_a_path_has_its_stacks_times() {
        let both = "security = ['aes-gmac-128', 'hmac-sha256-128']";
        let workspace = station(&publishers(2, TRIP), [100, 100], both);
        let printed = predict(&workspace, 0).stdout;
        assert!(
            answer(&workspace).starts_with("Yes: with hmac-sha256-128, every path meets"),
            "{printed}"
        );
        assert_has(&printed, &answer(&workspace));
        assert!(
            !printed.contains("Measured")
                && workspace.cells().iter().all(|cell| cell["origin"] == "predicted"),
            "{printed}"
        );
        let chosen = &workspace.results()["tests"][0]["answers"][0]["choose"];
        assert!(
            workspace
                .cells()
                .iter()
                .any(|cell| cell["id"] == chosen[0] && cell["profile"] == "hmac-sha256-128")
        );

        let workspace = station(
            &publishers(2, TRIP),
            [100, 100],
            &format!("{HMAC}\n[[test.ied]]\nname = 'p11'\nprocessor = 'cortex-a7'"),
        );
        let slowest = paths(&workspace)
            .iter()
            .map(|path| number(&path["metrics"]["latency"]["max_ns"]))
            .max()
            .unwrap();
        assert_has(
            &answer(&workspace),
            &format!("the cryptography fits, and leaves {} µs for", (3_000_000 - slowest) / 1000),
        );
        assert!(!workspace.path("out/processor.toml").exists());
    }

    #[test]
    fn without_a_processor_this_host_stands_in_and_its_file_predicts_again() {
        let workspace = workspace(&format!(
            "[[test]]\nstation = 'example'\nphasings = 2\nlink_rate = '1Gbit'\ndeadline = '1s'\n{HMAC}\nevent = 'BUSBAR'"
        ));
        predict(&workspace, 0);
        assert_has(&answer(&workspace), "This is predicted for this host's processor.");
        assert!(!answer(&workspace).starts_with("Yes"));
        fs::rename(workspace.path("out/processor.toml"), workspace.path("kept.toml")).unwrap();
        let scenario = fs::read_to_string(workspace.path("scenario.toml")).unwrap();
        fs::write(workspace.path("scenario.toml"), scenario + "\nprocessor = 'kept.toml'").unwrap();
        assert_eq!(paths(&workspace), paths(&workspace), "a prediction is the same each time");
    }

    #[test]
    fn the_answer_says_what_it_leaves_out_and_how_little_is_left_for_each_frame() {
        let blocks =
            [publishers(2, SAMPLES), publishers(1, TRIP), vec![Block::new("X", TRIP, &[])]]
                .concat();
        let rows = "[[test.ied]]\nname = 'R'\nprocessor = 'cortex-a7'";
        let workspace = station(&blocks, [1, 1], &format!("{HMAC}\nevent = 'X'\n{rows}"));
        predict(&workspace, 0);
        // R takes 8001 frames a second, and verifies each in 53 µs.
        assert_has(&answer(&workspace), "R would fail if it needed 72.0 µs more for each frame.");
        assert_has(
            &answer(&workspace),
            "It covers 2 paths, and no trip. It leaves out 1 control block without a subscriber and 1 subscription outside the event.",
        );
    }

    #[test]
    fn security_is_not_called_the_only_cause_while_the_relays_own_times_are_missing() {
        // R takes 20,000 frames a second, and `cortex-a7` has times only for the cryptography.
        let rows = "[[test.ied]]\nname = 'R'\nprocessor = 'cortex-a7'";
        let workspace = station(&publishers(5, SAMPLES), [1, 1], &format!("{HMAC}\n{rows}"));
        predict(&workspace, 0);
        assert!(answer(&workspace).starts_with("No: "));
        let page = fs::read_to_string(workspace.path("out/report.html")).unwrap();
        assert!(page.contains(">over "), "a backlog without end has no slowest time");
        assert_has(&answer(&workspace), "in time without security is not known");
    }

    #[test]
    fn a_frame_that_security_makes_too_long_is_a_no() {
        let workspace = station(&publishers(1, Sends::Goose(462)), [1, 1], HMAC);
        assert_eq!(paths(&workspace)[0]["verdict"]["cause"], "security");
        assert!(
            answer(&workspace).starts_with("No: ")
                && answer(&workspace).contains("Ethernet takes 1500")
        );
        assert_eq!(workspace.results()["tests"][0]["answers"][0]["choose"], json!([]));
    }

    #[test]
    fn a_path_within_one_step_of_the_deadline_is_undecided() {
        let blocks = [publishers(1, TRIP), publishers(1, SAMPLES)].concat();
        let outcome = |keys| {
            paths(&station(&blocks, [0, 100], &format!("{HMAC}\ndeadline = '300us'\n{keys}")))[1]["verdict"]["outcome"].take()
        };
        assert_eq!([outcome("phasings = 1"), outcome("phasings = 50")], ["undecided", "met"]);
    }

    #[test]
    fn a_limit_that_a_path_fails_gives_exit_code_1() {
        let workspace = station(
            &publishers(2, TRIP),
            [100, 100],
            &format!("{HMAC}\nrequire = {{ max = '250us' }}"),
        );
        assert_has(&predict(&workspace, 1).stdout, "`require` FAILED for P10LD/LLN0$GO$out to R");
    }

    #[test]
    fn a_yes_names_the_times_that_it_rests_on_and_what_it_leaves_out() {
        let blocks = [Block::new("P", TRIP, &["R"]), Block::new("Unheard", TRIP, &[])];
        let printed = predict(&station(&blocks, [10, 20], HMAC), 0).stdout;
        for part in [
            "Yes, for a part of the station. With hmac-sha256-128",
            "The prediction leaves out 1 control block without a subscriber.",
            "P and R must be as fast as was assumed",
            "sign within 10 µs",
            "The network must have these rates: 100 Mbit/s for P, R.",
            "verify within 20 µs",
        ] {
            assert_has(&printed, part);
        }
    }

    #[test]
    fn the_page_draws_the_burst_and_the_matrix_and_is_rebuilt_from_the_folder() {
        let blocks = [Block::new("&lt;b>&#27;", TRIP, &["R"])];
        let workspace = station(&blocks, [10, 10], HMAC);
        let printed = predict(&workspace, 0).stdout;
        let page = fs::read_to_string(workspace.path("out/report.html")).unwrap();
        for part in ["The slowest trip, ", "the port to R", "From each row"] {
            assert_has(&page, part);
        }
        assert!(!page.contains("<b>") && !printed.contains('\u{1b}'));
        assert_eq!(Printed::of(&mut workspace.command(&["report", "out"]), 0).stdout, printed);
        assert_eq!(fs::read_to_string(workspace.path("out/report.html")).unwrap(), page);
    }

    #[test]
    fn init_begins_with_the_whole_station_or_shows_how_to_add_subscriptions() {
        for subscribers in [&["R"][..], &[]] {
            let blocks = [Block::new("P", TRIP, subscribers), Block::new("R", TRIP, &[])];
            let workspace = station(&blocks, [1, 1], "");
            fs::remove_file(workspace.path("scenario.toml")).unwrap();
            Printed::of(&mut workspace.command(&["init", "scenario", "--from", "station.scd"]), 0);
            let mut scenario = fs::read_to_string(workspace.path("scenario.toml")).unwrap();
            if subscribers.is_empty() {
                assert_has(&predict(&workspace, 2).stderr, "no test has a `station`");
                for line in [
                    "[[test]]",
                    "name = \"the",
                    "station =",
                    "security",
                    "[[test.subscription]]",
                    "subscriber_ied",
                    "control_block",
                ] {
                    scenario = scenario.replace(&format!("# {line}"), line);
                }
                fs::write(workspace.path("scenario.toml"), scenario).unwrap();
            }
            let params = &paths(&workspace)[0]["params"];
            assert_eq!(
                [&params["control_block"], &params["subscriber_ied"]],
                ["PLD/LLN0$GO$out", "R"]
            );
        }
    }
}
