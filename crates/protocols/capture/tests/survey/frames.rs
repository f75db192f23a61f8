//! Makes frames, and captures of them.

use std::time::Duration;

use triptime_wire::envelope::{self, AppId, Label, Service};
use triptime_wire::goose::{Counter, Fields};
use triptime_wire::sv::{self, Asdu};
use triptime_wire::time::UtcTime;

const START: Duration = Duration::from_secs(1_800_000_000);
pub(crate) const ETHERNET: u16 = 1;
/// Two addresses, and a tag for VLAN 7 at priority 5.
const TAGGED: [u8; 16] = [1, 0x0c, 0xcd, 1, 0, 9, 2, 0, 0, 0, 0, 9, 0x81, 0, 0xa0, 7];

/// A frame in a capture.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    /// From the capture's start.
    pub(crate) time: Duration,
    pub(crate) interface: u32,
    pub(crate) octets: Vec<u8>,
}

pub(crate) fn at_micros(micros: u64, octets: Vec<u8>) -> Record {
    Record { time: Duration::from_micros(micros), interface: 0, octets }
}

/// A frame with an ASDU for each svID and count.
pub(crate) fn samples(asdus: &[(&str, u16)]) -> Vec<u8> {
    let mut frame = TAGGED.to_vec();
    let asdus = asdus.iter().map(|&(sv_id, smp_cnt)| Asdu {
        sv_id: sv_id.as_bytes(),
        dat_set: None,
        smp_cnt,
        conf_rev: 1,
        refr_tm: None,
        smp_synch: 2,
        smp_rate: None,
        samples: &[0; 16],
        trailer: &[],
    });
    let label = Label { service: Service::Sv, appid: AppId(0x4009), simulation: false };
    envelope::encode(&mut frame, label, |pdu| sv::encode(pdu, asdus));
    frame
}

/// A frame that lives for 2 s, whose state changed at `changed` seconds after 1970.
pub(crate) fn goose(st_num: u32, sq_num: u32, changed: u64) -> Vec<u8> {
    let fields = Fields {
        gocb_ref: b"FEEDERLD0/LLN0$GO$open",
        time_allowed_to_live: 2000,
        dat_set: b"FEEDERLD0/LLN0$open",
        go_id: None,
        t: UtcTime::new(Duration::from_secs(changed), 0),
        st_num: Counter(st_num),
        sq_num: Counter(sq_num),
        simulation: false,
        conf_rev: 1,
        nds_com: false,
        num_dat_set_entries: 1,
    };
    let mut frame = TAGGED.to_vec();
    let label = Label { service: Service::Goose, appid: AppId(9), simulation: false };
    envelope::encode(&mut frame, label, |pdu| {
        fields.encode(pdu, |values| values.extend([0x83, 1, 0]))
    });
    frame
}

/// Five GOOSE frames, a second apart, each changed by `wrap`.
pub(crate) fn heartbeats(wrap: impl Fn(Vec<u8>) -> Vec<u8>) -> Vec<Record> {
    (0..5)
        .map(|sq_num| at_micros(u64::from(sq_num) * 1_000_000, wrap(goose(3, sq_num, 100))))
        .collect()
}

/// A tagged frame with PRP's trailer. `lan` is 0 for A and 1 for B.
pub(crate) fn with_prp(mut frame: Vec<u8>, lan: u16, sequence: u16) -> Vec<u8> {
    let size = (frame.len() + 6 - TAGGED.len() - 2) as u16;
    frame.extend([sequence, (0xa + lan) << 12 | size, 0x88fb].map(u16::to_be_bytes).concat());
    frame
}

/// A tagged frame with HSR's tag.
pub(crate) fn with_hsr(mut frame: Vec<u8>, lan: u16, sequence: u16) -> Vec<u8> {
    let size = (frame.len() + 4 - TAGGED.len()) as u16;
    let tag = [0x892f, lan << 12 | size, sequence].map(u16::to_be_bytes).concat();
    frame.splice(TAGGED.len()..TAGGED.len(), tag);
    frame
}

/// An IPv4 packet from 192.0.2.`from` to 192.0.2.`to`.
pub(crate) fn ipv4([from, to]: [u8; 2], protocol: u8, payload: &[u8]) -> Vec<u8> {
    let [high, low] = (20 + payload.len() as u16).to_be_bytes();
    [&[0x45, 0, high, low, 0, 1, 0, 0, 64, protocol, 0, 0, 192, 0, 2, from, 192, 0, 2, to], payload]
        .concat()
}

pub(crate) fn in_ethernet(ethertype: u16, payload: &[u8]) -> Vec<u8> {
    [&TAGGED[..], &ethertype.to_be_bytes(), payload].concat()
}

pub(crate) fn udp(port: u16, payload: &[u8]) -> Vec<u8> {
    let header = [40_000, port, 8 + payload.len() as u16, 0].map(u16::to_be_bytes).concat();
    in_ethernet(0x0800, &ipv4([1, 2], 17, &[&header, payload].concat()))
}

/// `link` is the whole field, whose top bits may declare a check sequence.
pub(crate) fn pcap(link: u32, records: &[Record]) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 0xffff, link].map(u32::to_le_bytes).concat();
    for Record { time, octets, .. } in records {
        let (time, length) = (START + *time, octets.len() as u32);
        file.extend(
            [time.as_secs() as u32, time.subsec_micros(), length, length]
                .map(u32::to_le_bytes)
                .concat(),
        );
        file.extend(octets);
    }
    file
}

pub(crate) fn block(kind: u32, content: &[u8]) -> Vec<u8> {
    let padded = content.len().next_multiple_of(4);
    let length = (12 + padded as u32).to_le_bytes();
    [&kind.to_le_bytes()[..], &length, content, &vec![0; padded - content.len()], &length].concat()
}

/// A capture with two interfaces, which both have these options.
pub(crate) fn pcapng(link: u16, options: &[u8], records: &[Record]) -> Vec<u8> {
    let mut file =
        block(0x0a0d_0d0a, &[0x1a2b_3c4d, 1, u32::MAX, u32::MAX].map(u32::to_le_bytes).concat());
    let interface = block(1, &[&u64::from(link).to_le_bytes(), options].concat());
    file.extend(interface.repeat(2));
    for Record { time, interface, octets } in records {
        let (micros, length) = ((START + *time).as_micros() as u64, octets.len() as u32);
        let header = [*interface, (micros >> 32) as u32, micros as u32, length, length];
        file.extend(block(6, &[&header.map(u32::to_le_bytes).concat()[..], octets].concat()));
    }
    file
}
