//! The MMS captures in the corpus decode to the PDUs that tshark finds, however the TCP stream is
//! cut up.
#![cfg(test)]

use std::collections::BTreeMap;

use triptime_testkit::tshark::Tshark;
use triptime_wire::iso::cotp::Tpdu;
use triptime_wire::iso::session::{self, Kind};
use triptime_wire::iso::{acse, presentation};
use triptime_wire::mms::report::{RPT, Report};
use triptime_wire::mms::{Pdu, Request, Response};

/// How often each kind of PDU occurs, under tshark's field names.
type Counts = BTreeMap<String, usize>;

const SERVICES: [&str; 2] = ["mms.confirmedServiceRequest", "mms.confirmedServiceResponse"];
const OTHERS: [&str; 6] = [
    "mms.initiate_RequestPDU_element",
    "mms.initiate_ResponsePDU_element",
    "mms.informationReport_element",
    "mms.confirmed_ErrorPDU_element",
    "mms.conclude_RequestPDU_element",
    "mms.conclude_ResponsePDU_element",
];

/// `None` for a release, which holds no MMS.
fn classify(message: &[u8]) -> Option<String> {
    let pdu = match session::decode(message).unwrap() {
        (Kind::Connect, data) => {
            acse::decode_request(presentation::Connect::decode(data).unwrap().acse).unwrap()
        }
        (Kind::Accept, data) => {
            acse::decode_response(presentation::decode_accept(data).unwrap()).unwrap().unwrap()
        }
        (Kind::Finish | Kind::Disconnect, _) => return None,
        (_, data) => presentation::decode_data(data).unwrap().1,
    };
    Some(match Pdu::decode(pdu).unwrap() {
        Pdu::Request(invoke_id, service) => {
            let mut again = Vec::new();
            Request::decode(service).unwrap().unwrap().encode(&mut again, invoke_id);
            assert_eq!(hex::encode(again), hex::encode(pdu), "we would have encoded it otherwise");
            format!("{} {}", SERVICES[0], service[0] & 0x1f)
        }
        Pdu::Response(_, service) => {
            match Response::decode(service).unwrap() {
                Some(Response::Read(results)) => {
                    results
                        .flat_map(Result::unwrap)
                        .for_each(|value| drop(value.into_value().unwrap()));
                }
                Some(Response::ListAttributes(mut members)) => {
                    assert!(members.all(|name| name.is_ok()))
                }
                Some(_) => {}
                // Services that we lack are recognised as such. Above 30, the number has its own octet.
                None if service[0] == 0xbf => {
                    return Some(format!("{} {}", SERVICES[1], service[1]));
                }
                None => {}
            }
            format!("{} {}", SERVICES[1], service[0] & 0x1f)
        }
        Pdu::InitiateRequest(_) => OTHERS[0].into(),
        Pdu::InitiateResponse(_) => OTHERS[1].into(),
        Pdu::Report(about, values) => {
            assert!(about != RPT || Report::decode(values).unwrap().included > 0);
            OTHERS[2].into()
        }
        Pdu::Error(..) => OTHERS[3].into(),
        Pdu::ConcludeRequest => OTHERS[4].into(),
        Pdu::ConcludeResponse => OTHERS[5].into(),
        other => format!("{other:?}"),
    })
}

fn our_counts(streams: &BTreeMap<String, Vec<u8>>, piece: usize) -> Counts {
    let mut counts = Counts::new();
    for stream in streams.values() {
        let (mut waiting, mut message) = (Vec::new(), Vec::new());
        for piece in stream.chunks(piece) {
            waiting.extend(piece);
            while let Some((tpdu, used)) = Tpdu::decode(&waiting).unwrap() {
                if let Tpdu::Data { payload, last } = tpdu {
                    message.extend(payload);
                    if last && let Some(kind) = classify(&std::mem::take(&mut message)) {
                        *counts.entry(kind).or_default() += 1;
                    }
                }
                waiting.drain(..used);
            }
        }
    }
    counts
}

#[test]
fn every_mms_pdu_decodes_from_split_and_packed_tpkts() {
    let (Some(corpus), Some(tshark)) = (triptime_testkit::corpus(), Tshark::find()) else { return };
    for (name, at_least) in [
        ("mms-associate.pcapng", 4),
        ("mms-reports-reads-writes.pcapng", 1867),
        ("mms-sel2701-browse.pcap", 1839),
    ] {
        let capture = corpus.join("pcap").join(name);
        let mut streams: BTreeMap<String, Vec<u8>> = BTreeMap::new();
        let segments = "tcp.port == 102 && tcp.len > 0 && !tcp.analysis.retransmission \
                        && !tcp.analysis.out_of_order && !tcp.analysis.keep_alive";
        for row in tshark.fields(&capture, segments, &["tcp.stream", "tcp.srcport", "tcp.payload"])
        {
            let direction = format!("{:?} {:?}", row["tcp.stream"], row["tcp.srcport"]);
            streams
                .entry(direction)
                .or_default()
                .extend(hex::decode(&row["tcp.payload"][0]).unwrap());
        }

        let mut theirs = Counts::new();
        for (field, values) in
            tshark.fields(&capture, "mms", &[&SERVICES[..], &OTHERS].concat()).into_iter().flatten()
        {
            for value in values {
                let kind = if SERVICES.contains(&field.as_str()) {
                    format!("{field} {value}")
                } else {
                    field.clone()
                };
                *theirs.entry(kind).or_default() += 1;
            }
        }
        // Without the request, tshark does not look into an association response. We do.
        theirs.entry(OTHERS[1].into()).or_insert(1);
        for piece in [1, 100, 65_536] {
            let ours = our_counts(&streams, piece);
            assert!(ours.values().sum::<usize>() >= at_least, "{name}: {ours:?}");
            assert_eq!(ours, theirs, "{name} in pieces of {piece}");
        }
    }
}
