//! The session PDU and Sampled Values: the corpus, what other implementations send, and damage.
#![cfg(test)]

use std::collections::BTreeMap;

use proptest::prelude::*;
use triptime_testkit::tshark::Tshark;
use triptime_wire::envelope::{AppId, Envelope, Label, Service};
use triptime_wire::extension::{Authentication, KeyId};
use triptime_wire::routed::{self, Dialect, Elements, Header, Version};
use triptime_wire::{Result, goose, sv};

const LABEL: Label = Label { service: Service::Goose, appid: AppId(0x3001), simulation: false };

/// Decodes every value, and returns each PDU's label with its stNum or its smpCnts.
fn read(datagram: &[u8]) -> Result<Vec<(Label, Vec<u32>)>> {
    let (_, parts) = routed::decode(datagram)?;
    let read_pdu = |(label, pdu): (Label, _)| {
        let counts = match label.service {
            Service::Goose => goose::Pdu::decode(pdu).and_then(|decoded| {
                decoded.decode_values().map(|()| vec![decoded.fields.st_num.0])
            })?,
            Service::Sv => {
                sv::Pdu::decode(pdu)?.map(|asdu| Ok(asdu?.smp_cnt.into())).collect::<Result<_>>()?
            }
        };
        Ok((label, counts))
    };
    Elements::new(&datagram[parts.payload]).map(|element| read_pdu(element?)).collect()
}

#[test]
fn every_version_2_datagram_of_the_corpus_has_tsharks_values_and_is_what_we_would_send() {
    let (Some(corpus), Some(tshark)) = (triptime_testkit::corpus(), Tshark::find()) else { return };
    let fields =
        ["udp.payload", "rgoose.spdu_num", "rgoose.curr_key_t", "rgoose.appid", "goose.stNum"];
    let rows = tshark.fields(
        &corpus.join("pcap/rgoose-v2-three-publishers.pcap"),
        "udp.port == 102",
        &fields,
    );
    let mut alike = 0;
    for row in &rows {
        let [payload, number, since, appid, st_num] = fields.map(|field| row[field][0].as_str());
        let datagram = hex::decode(payload).unwrap();
        let ((header, parts), pdus) =
            (routed::decode(&datagram).unwrap(), read(&datagram).unwrap());
        let [(label, counts)] = &pdus[..] else { panic!("{pdus:?}") };
        let ours = [
            header.number.to_string(),
            format!("{:#010x}", header.key.time_of_current_key),
            format!("{:#06x}", label.appid.0),
            counts[0].to_string(),
        ];
        assert_eq!(ours, [number, since, appid, st_num]);

        let (mut again, pdu) = (Vec::new(), &datagram[parts.payload][6..]);
        routed::encode(&mut again, Dialect::Devices, &header, *label, 0, |out| out.extend(pdu));
        // The third device adds a zero, and counts it in the SPDU length.
        let stray = datagram.len() - again.len();
        assert!(
            stray <= 1 && again[10..] == datagram[10..again.len()] && again[..6] == datagram[..6]
        );
        alike += usize::from(again == datagram);
    }
    assert_eq!((rows.len(), alike), (2571, 2571 - 146));
}

#[test]
fn every_version_1_datagram_of_the_corpus_decodes_with_its_tag() {
    let (Some(corpus), Some(tshark)) = (triptime_testkit::corpus(), Tshark::find()) else { return };
    // tshark misreads this version, and only puts the fragments together.
    let rows = tshark.fields(
        &corpus.join("pcap/r90-5-v1-hmac-goose-sv-tunnel.pcap"),
        "udp.port == 102",
        &["udp.payload"],
    );
    let mut found = BTreeMap::new();
    for row in rows {
        let mut datagram = hex::decode(&row["udp.payload"][0]).unwrap();
        let (header, parts) = routed::decode(&datagram).unwrap();
        assert_eq!(header.version, Version::One { encryption: 0, mac: 2 });
        assert_eq!(parts.split(&mut datagram, Dialect::Devices).tag.len(), 16);
        let shape: Vec<_> = read(&datagram)
            .unwrap()
            .iter()
            .map(|(label, counts)| (label.service == Service::Sv, counts.len()))
            .collect();
        *found.entry((datagram[2], shape)).or_insert(0) += 1;
    }
    let tunnelled = ((0xa0, vec![(false, 1)]), 369);
    assert_eq!(
        found,
        [tunnelled, ((0xa1, vec![(false, 1); 2]), 166), ((0xa2, vec![(true, 2)]), 156)].into()
    );
}

#[test]
fn every_sv_frame_of_the_corpus_decodes_to_tsharks_values() {
    let (Some(corpus), Some(tshark)) = (triptime_testkit::corpus(), Tshark::find()) else { return };
    let fields = [
        "sv.appid",
        "sv.svID",
        "sv.smpCnt",
        "sv.confRev",
        "sv.smpSynch",
        "sv.seqData",
        "frame.number",
    ];
    let mut frames = 0;
    for name in ["goose-sv-cooked.pcap", "sv-synthetic-private-hmac.pcap"] {
        let path = corpus.join("pcap").join(name);
        let (mut reader, mut packets) = (
            pcap_file::pcap::PcapReader::new(std::fs::File::open(&path).unwrap()).unwrap(),
            Vec::new(),
        );
        while let Some(packet) = reader.next_packet() {
            packets.push(packet.unwrap().data().to_vec());
        }
        for row in tshark.fields(&path, "sv", &fields) {
            let [theirs @ .., number] = fields.map(|field| row[field][0].as_str());
            let packet = &packets[number.parse::<usize>().unwrap() - 1];
            let body =
                packet.windows(2).position(|pair| pair == sv::ETHERTYPE.to_be_bytes()).unwrap();
            let envelope = Envelope::decode(&packet[body..]).unwrap();
            let [Ok(asdu)] = sv::Pdu::decode(envelope.pdu()).unwrap().collect::<Vec<_>>()[..]
            else {
                panic!("{number}")
            };
            let ours = [
                format!("{:#06x}", envelope.label().unwrap().appid.0),
                String::from_utf8_lossy(asdu.sv_id).into(),
                asdu.smp_cnt.to_string(),
                asdu.conf_rev.to_string(),
                asdu.smp_synch.to_string(),
                hex::encode(asdu.samples),
            ];
            assert_eq!(ours, theirs);
            frames += 1;
        }
    }
    assert_eq!(frames, 7);
}

fn secured(version: Version, dialect: Dialect, iv: &[u8], tag_len: usize, pdu: &[u8]) -> Vec<u8> {
    let key =
        Authentication { time_of_current_key: 1, time_to_next_key: 120, iv, key_id: KeyId(7) };
    let (header, mut datagram) = (Header { version, number: 9, key }, Vec::new());
    let parts =
        routed::encode(&mut datagram, dialect, &header, LABEL, tag_len, |out| out.extend(pdu));
    assert_eq!(routed::decode(&datagram), Ok((header, parts)));
    datagram
}

#[test]
fn padding_is_covered_and_a_payload_length_may_count_itself() {
    let plain = secured(Version::Two, Dialect::Devices, &[], 16, &[0x61, 0]);
    let (before, trailer) = plain.split_at(plain.len() - 18);
    let mut padded = [before, &[0xaf, 2, 2, 2], trailer].concat();
    let parts = routed::decode(&padded).unwrap().1;
    let protected = parts.split(&mut padded, Dialect::Devices);
    assert_eq!((protected.covered.len(), protected.tag.len()), (before.len() - 2 + 4, 16));

    for mut datagram in [before.to_vec(), plain.clone()] {
        let right = routed::decode(&datagram).unwrap().1;
        datagram[30] += 4;
        assert_eq!(routed::decode(&datagram).unwrap().1, right);
    }
}

#[test]
fn an_sv_pdu_that_miscounts_its_asdus_is_an_error() {
    let asdu = sv::Asdu {
        sv_id: b"MU",
        dat_set: Some(b"DS"),
        smp_cnt: 7,
        conf_rev: 1,
        refr_tm: None,
        smp_synch: 2,
        smp_rate: Some(80),
        samples: &[1; 8],
        trailer: &[0x88, 2, 0, 1],
    };
    let mut pdu = Vec::new();
    sv::encode(&mut pdu, [asdu; 2].into_iter());
    assert_eq!(sv::Pdu::decode(&pdu).unwrap().collect::<Vec<_>>(), [Ok(asdu); 2]);
    for count in [1, 3] {
        pdu[4] = count;
        assert!(sv::Pdu::decode(&pdu).unwrap().last().unwrap().is_err());
    }
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    #[test]
    fn every_layout_comes_back_as_it_was_sent(
        (version, iv_len) in prop::sample::select(vec![(Version::One { encryption: 0, mac: 2 }, 0), (Version::Two, 0), (Version::Two, 12), (Version::Two, 16)]),
        (dialect, tag_len) in prop::sample::select(vec![(Dialect::Devices, 0), (Dialect::Devices, 10), (Dialect::Devices, 128), (Dialect::Libiec61850, 32)]),
        content in prop::collection::vec(any::<u8>(), 0..100),
    ) {
        let pdu = [&[0x61, content.len() as u8][..], &content].concat();
        let datagram = secured(version, dialect, &vec![5; iv_len], tag_len, &pdu);
        let payload = routed::decode(&datagram).unwrap().1.payload;
        prop_assert_eq!(Elements::new(&datagram[payload]).collect::<Vec<_>>(), [Ok((LABEL, &pdu[..]))]);
    }

    #[test]
    fn damage_is_an_error_or_a_reading_and_never_a_panic(changes in prop::collection::vec((0..60usize, any::<u8>()), 1..6), cut in 0..90usize) {
        let mut datagram = secured(Version::Two, Dialect::Devices, &[5; 12], 16, &[0x61, 3, 0x80, 1, 1]);
        changes.into_iter().for_each(|(at, octet)| datagram[at] = octet);
        datagram.truncate(cut);
        if let Ok((_, parts)) = routed::decode(&datagram) {
            prop_assert!(parts.split(&mut datagram, Dialect::Devices).covered.len() >= parts.payload.len());
        }
        prop_assert!(read(&datagram).iter().flatten().count() <= 1);
    }
}
