//! Captures: `inspect` and `init --from`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use triptime_testkit::run::{Printed, Workspace, number};
use triptime_testkit::{corpus, installed, stdout_of};
use triptime_wire::envelope::{self, AppId, Label, Service};
use triptime_wire::sv::{self, Asdu};

use crate::scl::json_of;
use crate::{assert_has, workspace};

fn streams(found: &Value) -> &Vec<Value> {
    found["streams"].as_array().unwrap()
}

fn frames(found: &Value, protocols: &[&str]) -> u64 {
    let own = streams(found)
        .iter()
        .filter(|stream| protocols.iter().any(|&name| stream["protocol"] == name));
    own.map(|stream| number(&stream["frames"])).sum()
}

/// Runs a test with a capture, and returns the path of its last cell's.
fn captured(keys: &str) -> (Workspace, String) {
    let workspace =
        workspace(&format!("[[test]]\nwait = 'block'\nmessages = 40\n{keys}")).beside_others();
    workspace.run(&["--capture", "--export-keys"], 0);
    let capture = format!("out/{}", workspace.cells().last().unwrap()["capture"].as_str().unwrap());
    (workspace, capture)
}

#[test]
fn every_capture_in_the_corpus_has_the_frames_that_its_index_counts_and_makes_a_scenario() {
    let Some(corpus) = corpus() else { return };
    let index = fs::read_to_string(corpus.join("SOURCES.tsv")).unwrap();
    let rows = Vec::from_iter(
        index
            .lines()
            .filter(|line| line.starts_with("pcap/"))
            .map(|line| Vec::from_iter(line.split('\t'))),
    );
    assert_eq!(rows.len(), fs::read_dir(corpus.join("pcap")).unwrap().count());
    for row in rows {
        let (workspace, path) = (workspace(""), corpus.join(row[0]));
        let found = json_of(&workspace, &["inspect", path.to_str().unwrap()]);
        let counts = [&["goose", "r-goose"][..], &["sv"], &["mms"]]
            .map(|protocols| frames(&found, protocols).to_string());
        assert_eq!(
            (&counts[..], &found["faults"], &found["cut_short"]),
            (
                &Vec::from_iter(row[6..].iter().map(|field| field.to_string()))[..],
                &json!([]),
                &Value::Null
            ),
            "{}",
            row[0]
        );
        // tshark reads neither of these, so the index has them in its description.
        if row[0].contains("r90-5") {
            assert_eq!(
                [frames(&found, &["r-sv"]), frames(&found, &["tunnelled-goose", "tunnelled-sv"])],
                [156, 369]
            );
            // tshark finds 1425 fragments, of two to a datagram, and reassembles 322.
            assert_eq!(found["incomplete_datagrams"], 1425 - 2 * 322);
        }
        let has_any = !streams(&found).is_empty();
        Printed::of(
            &mut workspace.command(&["init", "all", "--from", path.to_str().unwrap()]),
            if has_any { 0 } else { 2 },
        );
        if has_any {
            let plan = json_of(&workspace, &["check", "all.toml"]);
            assert!(
                plan["cells"].as_array().unwrap().iter().all(|cell| cell["status"] == "ok"),
                "{plan}"
            );
        }
    }
}

#[test]
fn tags_are_verified_with_the_right_key_and_with_no_other() {
    for (keys, algorithm, kind, file) in [
        ("transport = 'goose'", "hmac-sha256-80", "mac", "key.hex"),
        ("transport = 'sv'\niv_bits = 128", "aes-gmac-64", "mac", "key.hex"),
        ("transport = 'goose'\nrate = 200", "ed25519", "signature", "key.pem"),
        ("transport = 'r-goose'\nsize = 4000\nip_version = 6", "aes-gcm", "encrypted", "key.hex"),
        (
            "transport = 'r-sv'\nsize = 4000\nrate = 100\nrekey_every = '100ms'",
            "hmac-sha256-128",
            "mac",
            "group-keys.txt",
        ),
    ] {
        let (workspace, capture) = captured(&format!("{keys}\nsecurity = '{algorithm}'"));
        fs::write(workspace.path("other.hex"), "ab".repeat(16)).unwrap();
        let key = format!("out/keys/{}.{file}", workspace.cells()[1]["id"].as_str().unwrap());
        let only = |keys: &[&str]| {
            json_of(&workspace, &[&["inspect", &capture], keys].concat())["streams"][0].take()
        };
        let (right, wrong, without) = (
            only(&["--key", "other.hex", "--key", &key]),
            only(&["--key", "other.hex"]),
            only(&[]),
        );
        let all = &right["frames"];
        assert!(
            number(all) >= 40
                && right["faults"].get("skipped_events").is_none()
                && right["name"].as_str().unwrap().starts_with("TT"),
            "{right}"
        );
        assert_eq!(
            (&right["security"]["verified"], &right["security"]["failed"]),
            (&json!({ algorithm: all }), &json!(0)),
            "{keys}"
        );
        assert_eq!(
            (&wrong["security"]["verified"], &wrong["security"]["failed"]),
            (&json!({}), all)
        );
        assert_eq!(
            (&without["security"]["frames"], &without["security"]["failed"]),
            (&json!({ kind: all }), &json!(0))
        );
        assert_eq!(right["counts"].get("fragmented"), keys.contains("4000").then_some(all));
    }
}

#[test]
fn missing_repeated_and_broken_frames_are_found_and_a_capture_cut_short_gives_what_it_holds() {
    let Some(mut editcap) = installed("editcap") else { return };
    let (workspace, capture) = captured("transport = 'sv'\nsize = 200");
    let inspect = |file: &str| json_of(&workspace, &["inspect", file]);
    stdout_of(
        editcap
            .args(["-F", "pcap", "-r", &capture, "some.pcap", "1-10", "14-30"])
            .current_dir(workspace.path("")),
    );
    let (whole, record) = (fs::read(workspace.path("some.pcap")).unwrap(), 16 + 18 + 8 + 200);
    assert_eq!(
        (whole.len(), &inspect("some.pcap")["streams"][0]["faults"]),
        (24 + 27 * record, &json!({ "skipped_samples": 3 }))
    );

    let mut damaged = [&whole[..], &whole[whole.len() - record..]].concat();
    // The tag of the third frame's PDU.
    damaged[24 + 3 * record - 200] = 0;
    fs::write(workspace.path("damaged"), damaged).unwrap();
    let found = inspect("damaged");
    assert_eq!(
        (&found["faults"][0]["frame"], &found["streams"][0]["frames"]),
        (&json!(3), &json!(27))
    );
    assert_eq!(found["streams"][0]["faults"], json!({ "skipped_samples": 4, "duplicates": 1 }));

    let pcapng = fs::read(workspace.path(&capture)).unwrap();
    for (file, count) in [(&whole, 27), (&pcapng, number(&inspect(&capture)["frames"]))] {
        fs::write(workspace.path("cut"), &file[..file.len() - 50]).unwrap();
        assert_eq!(inspect("cut")["frames"], count - 1);
        let printed = Printed::of(&mut workspace.command(&["inspect", "cut"]), 0).stdout;
        assert_has(&printed, &format!("it is cut short after frame {}", count - 1));
    }
    stdout_of(
        Command::new("editcap")
            .args(["-s", "100", &capture, "snapped"])
            .current_dir(workspace.path("")),
    );
    assert_has(
        &inspect("snapped")["faults"][0].to_string(),
        "only 100 of its 226 octets were captured",
    );
}

#[test]
fn a_scenario_from_a_capture_has_its_shape_and_not_its_identity() {
    let (workspace, capture) = captured(
        "transport = 'goose'\nsize = 300\nrate = 25\nvlan = 5\npriority = 7\nmin_time = '8ms'\ngocb_ref = 'A\"\\/LLN0$GO$x'",
    );
    Printed::of(&mut workspace.command(&["init", "like", "--from", &capture]), 0);
    let params = &json_of(&workspace, &["check", "like.toml"])["cells"][1]["params"];
    assert_eq!(
        json!(["size", "vlan", "priority", "gocb_ref"].map(|key| &params[key])),
        json!([300, 5, 7, null])
    );
    assert!((20..=30).contains(&number(&params["rate"])), "{params}");
}

#[test]
fn an_association_shows_its_requests_and_their_times_and_tls_only_that_it_is_there() {
    let (workspace, capture) = captured(
        "transport = 'mms'\npattern = 'round-trip'\nrate = 200\nsize = 9000\nport = 10102",
    );
    let stream = &json_of(&workspace, &["inspect", &capture])["streams"][0];
    assert!(
        number(&stream["counts"]["requests"]) >= 40
            && stream["counts"]["answered"] == stream["counts"]["requests"],
        "{stream}"
    );
    assert_eq!(
        (&stream["counts"]["associations"], &stream["pdu_bytes"][1]),
        (&json!(1), &json!(9000))
    );

    let (workspace, capture) =
        captured("transport = 'mms'\nrate = 200\nsecurity = 'TLS_AES_128_GCM_SHA256'");
    let stream = &json_of(&workspace, &["inspect", &capture])["streams"][0];
    assert_eq!(stream["security"]["frames"], json!({ "tls": stream["frames"] }));
}

/// A capture of these Ethernet frames, each with its time in seconds.
pub(crate) fn pcap(frames: impl IntoIterator<Item = (u32, Vec<u8>)>) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 0xffff, 1].map(u32::to_le_bytes).concat();
    for (seconds, frame) in frames {
        file.extend(
            [seconds, 0, frame.len() as u32, frame.len() as u32].map(u32::to_le_bytes).concat(),
        );
        file.extend(frame);
    }
    file
}

pub(crate) fn sample(appid: u16, smp_cnt: u16) -> Vec<u8> {
    let (mut frame, label) =
        (vec![2; 12], Label { service: Service::Sv, appid: AppId(appid), simulation: true });
    let (dat_set, refr_tm, smp_rate, samples, trailer) = Default::default();
    let asdu = Asdu {
        sv_id: b"a",
        dat_set,
        smp_cnt,
        conf_rev: 1,
        refr_tm,
        smp_synch: 0,
        smp_rate,
        samples,
        trailer,
    };
    envelope::encode(&mut frame, label, |out| sv::encode(out, [asdu].into_iter()));
    frame
}

fn survey(frames: impl IntoIterator<Item = (u32, Vec<u8>)>) -> Value {
    json_of(&Workspace::new(crate::BINARY, pcap(frames)), &["inspect", "scenario.toml"])
}

#[test]
fn a_frame_that_has_lost_its_tag_fails_and_a_snap_length_is_no_missing_segment() {
    let Some(mut editcap) = installed("editcap") else { return };
    let (secured, capture) = captured("transport = 'sv'\nsecurity = 'hmac-sha256-128'");
    let key = fs::read_dir(secured.path("out/keys")).unwrap().next().unwrap().unwrap().path();
    stdout_of(editcap.args(["-F", "pcap", &capture, "a.pcap"]).current_dir(secured.path("")));
    let mut file = fs::read(secured.path("a.pcap")).unwrap();
    let reserved =
        6 + file.windows(4).rposition(|octets| octets[..3] == [0x88, 0xba, 0x7f]).unwrap();
    file[reserved..][..4].copy_from_slice(&[0x80, 0, 0, 0]);
    fs::write(secured.path("a.pcap"), file).unwrap();
    let found = json_of(&secured, &["inspect", "a.pcap", "--key", key.to_str().unwrap()]);
    assert_eq!(streams(&found)[0]["security"]["failed"], 1);

    let (plain, capture) = captured("transport = 'mms'\nsize = 500");
    stdout_of(
        Command::new("editcap").args(["-s", "300", &capture, "a.pcap"]).current_dir(plain.path("")),
    );
    let found = json_of(&plain, &["inspect", "a.pcap"]);
    assert_eq!(streams(&found)[0]["faults"], json!({}));
    assert_has(&found["faults"][0].to_string(), "only 300 of its");
}

mod offline {
    use super::*;

    #[test]
    fn a_file_of_another_format_is_called_by_its_name() {
        let workspace = Workspace::new(crate::BINARY, b"GMBU\0\x02\x01\0\xe9\x07");
        let refusal = Printed::of(&mut workspace.command(&["inspect", "scenario.toml"]), 2).stderr;
        assert_has(&refusal, "Microsoft Network Monitor; convert it with `editcap -F pcapng");
    }

    #[test]
    fn a_fragment_that_was_left_over_completes_no_later_datagram() {
        let fragment = |flags_and_offset: [u8; 2]| {
            let header = [
                &[0x45, 0, 0, 28, 0, 7][..],
                &flags_and_offset,
                &[1, 17, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2],
            ];
            [&[2; 12][..], &[8, 0], &header.concat(), &[0; 8]].concat()
        };
        let incomplete = |later| {
            survey([(0, fragment([0x20, 0])), (later, fragment([0, 1]))])["incomplete_datagrams"]
                .take()
        };
        assert_eq!([1, 16].map(incomplete), [0, 2]);
    }

    #[test]
    fn a_scenario_from_a_capture_offers_the_senders_rate_and_size_through_an_outage() {
        // Half a minute of a stream at 25 frames a second, with 10 s missing, and a frame of another kind.
        let numbers = (0..250).chain(500..750);
        let mut file = pcap(
            numbers
                .clone()
                .map(|number| (number / 25, sample(1, number as u16)))
                .chain([(30, vec![9; 60])]),
        );
        let record = 16 + sample(1, 0).len();
        for (place, number) in numbers.enumerate() {
            file[24 + place * record + 4..][..4]
                .copy_from_slice(&(number % 25 * 40_000).to_le_bytes());
        }
        let workspace = Workspace::new(crate::BINARY, file);
        let printed =
            Printed::of(&mut workspace.command(&["init", "like", "--from", "scenario.toml"]), 0);
        assert_has(&printed.stdout, "Frames passed over: 1 × Ethertype 0x0909.");
        let cells = json_of(&workspace, &["check", "like.toml"])["cells"].take();
        assert!(cells.as_array().unwrap().iter().all(|cell| cell["status"] == "ok"), "{cells}");
        // Its ASDU has no samples, and ours has at least four octets of them.
        let pdu = sample(1, 0).len() - 22;
        assert_eq!(
            json!([cells[1]["params"]["rate"], cells[1]["params"]["size"]]),
            json!([25, pdu + 4])
        );
    }
}
