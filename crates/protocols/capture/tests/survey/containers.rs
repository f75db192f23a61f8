//! File formats and compression, as other programs write them.

use std::fs;
use std::path::Path;
use std::process::Command;

use triptime_capture::{Survey, describe_unread, is_capture};
use triptime_crypto::Keychain;
use triptime_testkit::{installed, stdout_of};

use crate::frames::{at_micros, heartbeats, pcap, samples};
use crate::survey;

const COMPRESSORS: [&str; 3] = ["gzip", "zstd", "lz4"];

/// A capture of GOOSE and SV that is longer than any reader's first look at it.
fn original() -> Vec<u8> {
    let mut records = heartbeats(|frame| frame);
    records.extend(
        (0..2000)
            .map(|count| at_micros(5_000_000 + u64::from(count) * 250, samples(&[("MU", count)]))),
    );
    pcap(1, &records)
}

fn rewritten(folder: &Path, format: &str) -> Vec<u8> {
    stdout_of(Command::new("editcap").args(["-F", format, "original", format]).current_dir(folder));
    fs::read(folder.join(format)).unwrap()
}

fn compressed(folder: &Path, program: &str, plain: &[u8]) -> Vec<u8> {
    fs::write(folder.join("plain"), plain).unwrap();
    let output = Command::new(program).args(["-c", "plain"]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{program}");
    output.stdout
}

/// A folder with the original in it, if editcap and every compressor is installed.
fn folder() -> Option<tempfile::TempDir> {
    COMPRESSORS
        .into_iter()
        .chain(["editcap"])
        .try_for_each(|program| installed(program).map(drop))?;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("original"), original()).unwrap();
    Some(folder)
}

#[test]
fn each_of_editcaps_variants_gives_the_same_streams_plain_and_compressed() {
    let Some(folder) = folder() else { return };
    let expected = survey(&original());
    assert_eq!(expected["frames_in_streams"], 2005);
    for format in ["pcap", "nsecpcap", "modpcap", "nokiapcap", "rh6_1pcap", "suse6_3pcap", "pcapng"]
    {
        let plain = rewritten(folder.path(), format);
        assert!(is_capture(&plain), "{format}");
        assert_eq!(survey(&plain), expected, "{format}");
        for program in COMPRESSORS {
            let file = compressed(folder.path(), program, &plain);
            assert!(is_capture(&file), "{program}");
            assert_eq!(survey(&file), expected, "{format} with {program}");
        }
    }
}

#[test]
fn a_compressed_capture_is_read_through_all_its_parts_and_as_far_as_it_goes() {
    let Some(folder) = folder() else { return };
    let plain = original();
    for program in COMPRESSORS {
        let parts = Vec::from_iter(
            plain.chunks(100_000).map(|part| compressed(folder.path(), program, part)),
        );
        assert_eq!(survey(&parts.concat()), survey(&plain), "{program}");
        let found = survey(&[&parts[0][..], &parts[1][..parts[1].len() / 2]].concat());
        assert!(
            found["cut_short"].is_string() && found["frames"].as_u64() > Some(1000),
            "{program}: {found}"
        );

        let text = compressed(folder.path(), program, b"<SCL/>");
        let refusal = Survey::of(&text[..], Keychain::default()).err().unwrap().to_string();
        assert!(refusal.contains("holds no pcap or pcapng capture"), "{refusal}");
    }
}

#[test]
fn a_format_that_is_not_read_is_named_with_the_way_to_convert_it() {
    let Some(folder) = folder() else { return };
    for (format, name) in [
        ("netmon1", "Network Monitor"),
        ("netmon2", "Network Monitor"),
        ("snoop", "snoop"),
        ("ngsniffer", "Sniffer for DOS"),
        ("ngwsniffer_2_0", "Sniffer for Windows"),
        ("observer", "Observer"),
        ("visual", "Visual Networks"),
        ("5views", "5View"),
        ("k12text", "if Wireshark opens it"),
    ] {
        let file = rewritten(folder.path(), format);
        let advice = describe_unread(&file);
        assert!(
            !is_capture(&file) && advice.contains(name) && advice.contains("editcap -F pcapng"),
            "{format}: {advice}"
        );
    }
    assert!(describe_unread(b"PK\x03\x04").contains("`unzip FILE`"));
}
