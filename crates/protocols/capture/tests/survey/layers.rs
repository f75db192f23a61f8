//! Link types, tags, mirrors and check sequences.

use std::fs;

use serde_json::json;
use triptime_testkit::tshark::Tshark;

use crate::frames::{
    ETHERNET, Record, at_micros, block, goose, heartbeats, in_ethernet, ipv4, pcap, pcapng, udp,
    with_prp,
};
use crate::{only_stream, survey};

/// Wraps a frame in a mirror's headers.
type Mirror = Box<dyn Fn(Vec<u8>) -> Vec<u8>>;

fn mirrors() -> Vec<(&'static str, Mirror)> {
    let in_gre = |header: &'static [u8]| -> Mirror {
        Box::new(move |frame| in_ethernet(0x0800, &ipv4([1, 2], 47, &[header, &frame].concat())))
    };
    let in_udp = |port, header: &'static [u8]| -> Mirror {
        Box::new(move |frame| udp(port, &[header, &frame].concat()))
    };
    vec![
        ("ERSPAN I", in_gre(&[0, 0, 0x88, 0xbe])),
        ("ERSPAN II", in_gre(&[0x10, 0, 0x88, 0xbe, 0, 0, 0, 1, 0x10, 0, 0x18, 1, 0, 0, 0, 0])),
        (
            "ERSPAN III",
            in_gre(&[0x10, 0, 0x22, 0xeb, 0, 0, 0, 1, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0]),
        ),
        (
            "ERSPAN III with a platform's header",
            in_gre(&[
                0x10, 0, 0x22, 0xeb, 0, 0, 0, 1, 0x20, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 4, 0, 0, 0,
                0, 0, 0, 0,
            ]),
        ),
        ("Ethernet in GRE, with a key", in_gre(&[0x20, 0, 0x65, 0x58, 0, 0, 0, 5])),
        ("VXLAN", in_udp(4789, &[8, 0, 0, 0, 0, 0, 5, 0])),
        ("Geneve", in_udp(6081, &[1, 0, 0x65, 0x58, 0, 0, 5, 0, 0xff, 0xff, 1, 0])),
        ("TZSP", in_udp(37008, &[1, 0, 0, 1, 0, 10, 1, 0xc0, 1])),
    ]
}

#[test]
fn a_mirrored_stream_is_the_stream_that_tshark_finds_in_it() {
    let plain = only_stream(&pcap(1, &heartbeats(|frame| frame)));
    let tshark = Tshark::find();
    for (name, mirror) in mirrors() {
        let file = pcap(1, &heartbeats(mirror));
        assert_eq!(only_stream(&file), plain, "{name}");
        let Some(tshark) = &tshark else { continue };
        let saved = tempfile::NamedTempFile::new().unwrap();
        fs::write(&saved, file).unwrap();
        assert_eq!(tshark.fields(saved.path(), "goose", &["goose.sqNum"]).len(), 5, "{name}");
    }
    assert_eq!(
        only_stream(&pcap(1, &heartbeats(|frame| udp(7932, &[&[0; 12], &frame[..]].concat())))),
        plain
    );
}

#[test]
fn the_tag_that_erspan_took_off_is_put_back() {
    let mirrored = |mut frame: Vec<u8>| {
        frame.drain(12..16);
        let header = [0x10, 0, 0x88, 0xbe, 0, 0, 0, 1, 0x10, 7, 0xb0, 1, 0, 0, 0, 0];
        in_ethernet(0x0800, &ipv4([1, 2], 47, &[&header[..], &frame].concat()))
    };
    assert_eq!(
        only_stream(&pcap(1, &heartbeats(mirrored))),
        only_stream(&pcap(1, &heartbeats(|frame| frame)))
    );
}

#[test]
fn the_inner_of_two_tags_is_the_streams_own() {
    for outer in [[0x88, 0xa8], [0x81, 0x00], [0x91, 0x00]] {
        let wrapped = |frame: Vec<u8>| [&frame[..12], &outer, &[0x20, 200], &frame[12..]].concat();
        let stream = only_stream(&pcap(1, &heartbeats(wrapped)));
        assert_eq!(
            json!([stream["vlan"], stream["priority"], stream["outer_vlan"]]),
            json!([7, 5, 200])
        );
    }
}

#[test]
fn a_check_sequence_is_no_part_of_a_frame_however_the_file_declares_it() {
    let redundant = |frame| with_prp(frame, 0, 1);
    let plain = only_stream(&pcap(1, &heartbeats(redundant)));
    let with_zeros = heartbeats(|frame| [redundant(frame), vec![0; 4]].concat());
    let with_check = |frame| {
        let frame = redundant(frame);
        [&frame[..], &crc32fast::hash(&frame).to_le_bytes()].concat()
    };
    let with_preamble = heartbeats(|frame| [&[0x55; 7][..], &[0xd5], &with_check(frame)].concat());
    let if_fcslen = |length| [13, 0, 1, 0, length, 0, 0, 0, 0, 0, 0, 0];
    for (name, file) in [
        ("in octets", pcapng(ETHERNET, &if_fcslen(4), &with_zeros)),
        ("in bits", pcapng(ETHERNET, &if_fcslen(32), &with_zeros)),
        ("in pcap's link type", pcap(0x2400_0001, &with_zeros)),
        ("not at all", pcap(1, &heartbeats(with_check))),
        ("with the preamble", pcap(274, &with_preamble)),
        (
            "by a netANALYZER",
            pcap(240, &heartbeats(|frame| [vec![0; 4], with_check(frame)].concat())),
        ),
    ] {
        assert_eq!(only_stream(&file), plain, "{name}");
    }
}

/// Three MMS Identify requests, each answered after 3 ms, as IP packets that `wrap` changes.
fn identify(wrap: impl Fn(u16, Vec<u8>) -> Vec<Vec<u8>>) -> Vec<Record> {
    let mut records = Vec::new();
    let mut sequences = [1u32; 2];
    for (id, side) in (1..=3).flat_map(|id| [(id, 0), (id, 1)]) {
        let mms = &[
            vec![0xa0, 5, 2, 1, id, 0x82, 0],
            vec![0xa1, 14, 2, 1, id, 0xa2, 9, 0x80, 1, b'a', 0x81, 1, b'b', 0x82, 1, b'c'],
        ][side];
        let length = mms.len() as u8;
        let lower = [
            3,
            0,
            0,
            length + 20,
            2,
            0xf0,
            0x80,
            1,
            0,
            1,
            0,
            0x61,
            length + 7,
            0x30,
            length + 5,
            2,
            1,
            3,
            0xa0,
            length,
        ];
        let ports = [[50_000, 102], [102, 50_000]][side].map(u16::to_be_bytes).concat();
        let tcp = [
            &ports[..],
            &sequences[side].to_be_bytes(),
            &[0, 0, 0, 0, 0x50, 0x18, 1, 0, 0, 0, 0, 0],
            &lower,
            mms,
        ]
        .concat();
        sequences[side] += u32::from(length) + 20;
        let copies = wrap(id.into(), ipv4([[1, 2], [2, 1]][side], 6, &tcp));
        records.extend(
            copies
                .into_iter()
                .map(|copy| at_micros(u64::from(id) * 100_000 + side as u64 * 3000, copy)),
        );
    }
    records
}

#[test]
fn mms_is_found_on_loopback_without_a_link_layer_and_on_a_redundant_network() {
    let after = |header: &'static [u8]| identify(move |_, packet| vec![[header, &packet].concat()]);
    let redundant = identify(|sequence, packet| {
        Vec::from([0, 1].map(|lan| with_prp(in_ethernet(0x0800, &packet), lan, sequence)))
    });
    for (link, records) in [
        (0, after(&[2, 0, 0, 0])),
        (108, after(&[0, 0, 0, 2])),
        (101, after(&[])),
        (228, after(&[])),
        (1, redundant),
    ] {
        let stream = only_stream(&pcapng(link, &[], &records));
        assert_eq!(
            json!([stream["counts"]["answered"], stream["response_ns"], stream["faults"]]),
            json!([3, [3_000_000, 3_000_000], {}]),
            "link type {link}"
        );
    }
}

#[test]
fn every_frame_that_is_in_no_stream_is_counted_by_its_kind() {
    let frames = [
        goose(1, 0, 0),
        in_ethernet(0x0806, &[0; 28]),
        in_ethernet(0x0806, &[0; 28]),
        in_ethernet(0x88f7, &[0; 44]),
        in_ethernet(0x1234, &[0; 44]),
        in_ethernet(0x0800, &[0; 44]),
        udp(123, &[0; 48]),
        vec![0; 5],
    ];
    let mut file = pcapng(ETHERNET, &[], &frames.map(|frame| at_micros(0, frame)));
    // The first interface's statistics, in which it dropped 17 frames.
    file.extend(block(5, &[0, 0, 0, 0x0008_0005, 17, 0, 0].map(u32::to_le_bytes).concat()));
    let found = survey(&file);
    assert_eq!(
        found["passed_over"],
        json!({ "ARP": 2, "PTP": 1, "Ethertype 0x1234": 1, "damaged IP": 1, "other UDP": 1 })
    );
    assert_eq!(
        json!([found["frames_in_streams"], found["faulty_frames"], found["dropped_by_capture"]]),
        json!([1, 1, 17])
    );
    assert_eq!(
        survey(&pcap(105, &heartbeats(|frame| frame)))["passed_over"],
        json!({ "link type 105 (IEEE802_11)": 5 })
    );
}
