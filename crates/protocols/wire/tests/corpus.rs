//! Every layer-2 GOOSE frame in the corpus decodes to the values that tshark finds.
#![cfg(test)]

use std::fs::{self, File};
use std::path::Path;

use pcap_file::DataLink;
use pcap_file::pcap::PcapReader;
use triptime_framing::ethernet::Frame;
use triptime_testkit::tshark::{Row, Tshark};
use triptime_wire::data::Value;
use triptime_wire::envelope::Envelope;
use triptime_wire::goose::{ETHERTYPE, Pdu};
use triptime_wire::time::UtcTime;

const FIELDS: &str = "frame.number vlan.id vlan.priority goose.appid goose.reserve1.s_bit
    goose.gocbRef goose.timeAllowedtoLive goose.datSet goose.goID goose.t goose.stNum goose.sqNum
    goose.confRev goose.numDatSetEntries goose.array goose.structure goose.boolean goose.bit_string
    goose.integer goose.unsigned goose.floating_point goose.octet_string goose.visible_string
    goose.binary_time goose.mMSString goose.utc_time";

/// Where the Ethertype stands in a Linux cooked header.
const COOKED_ETHERTYPE: usize = 14;

#[derive(Default)]
struct Reading(Row);

impl Reading {
    fn add(&mut self, field: &str, value: &dyn ToString) {
        self.0.entry(field.into()).or_default().push(value.to_string());
    }

    fn add_time(&mut self, field: &str, time: UtcTime) {
        let since_epoch = time.since_epoch().try_into().unwrap();
        let time = jiff::Timestamp::from_duration(since_epoch).unwrap();
        self.add(field, &time.strftime("%b %e, %Y %H:%M:%S.%9f UTC"));
    }

    fn add_value(&mut self, value: &Value) {
        match value {
            Value::Array(items) | Value::Structure(items) => {
                let array = matches!(value, Value::Array(_));
                self.add(if array { "goose.array" } else { "goose.structure" }, &items.len());
                items.iter().for_each(|item| self.add_value(item));
            }
            Value::Boolean(value) => self.add("goose.boolean", &u8::from(*value)),
            Value::BitString { octets, .. } => self.add("goose.bit_string", &hex::encode(octets)),
            Value::Integer(value) => self.add("goose.integer", value),
            Value::Unsigned(value) => self.add("goose.unsigned", value),
            Value::Float32(value) => {
                self.add("goose.floating_point", &format!("08{:08x}", value.to_bits()));
            }
            Value::Float64(value) => {
                self.add("goose.floating_point", &format!("0b{:016x}", value.to_bits()));
            }
            Value::OctetString(octets) => self.add("goose.octet_string", &hex::encode(octets)),
            Value::VisibleString(text) => {
                self.add("goose.visible_string", &String::from_utf8_lossy(text));
            }
            Value::BinaryTime { millis_of_day, days_since_1984 } => {
                let days = days_since_1984.map(|days| format!("{days:04x}")).unwrap_or_default();
                self.add("goose.binary_time", &format!("{millis_of_day:08x}{days}"));
            }
            Value::UnicodeString(text) => self.add("goose.mMSString", text),
            Value::UtcTime(time) => self.add_time("goose.utc_time", *time),
        }
    }

    fn add_goose(&mut self, body: &[u8]) {
        let envelope = Envelope::decode(body).unwrap();
        let pdu = Pdu::decode(envelope.pdu()).unwrap();
        let (fields, text) = (pdu.fields, String::from_utf8_lossy);
        self.add("goose.appid", &format!("{:#06x}", envelope.label().unwrap().appid.0));
        self.add("goose.reserve1.s_bit", &u8::from(envelope.label().unwrap().simulation));
        self.add("goose.gocbRef", &text(fields.gocb_ref));
        self.add("goose.timeAllowedtoLive", &fields.time_allowed_to_live);
        self.add("goose.datSet", &text(fields.dat_set));
        if let Some(go_id) = fields.go_id {
            self.add("goose.goID", &text(go_id));
        }
        self.add_time("goose.t", fields.t);
        self.add("goose.stNum", &fields.st_num.0);
        self.add("goose.sqNum", &fields.sq_num.0);
        self.add("goose.confRev", &fields.conf_rev);
        self.add("goose.numDatSetEntries", &fields.num_dat_set_entries);
        pdu.values().into_values().unwrap().iter().for_each(|value| self.add_value(value));
    }
}

fn our_reading(capture: &Path) -> Vec<Row> {
    let mut reader = PcapReader::new(File::open(capture).unwrap()).unwrap();
    let cooked = reader.header().datalink == DataLink::LINUX_SLL;
    let mut rows = Vec::new();
    for number in 1.. {
        let Some(packet) = reader.next_packet() else { break };
        let packet = packet.unwrap();
        // Dropping two octets of a cooked header puts its Ethertype where Ethernet has it.
        let octets = &packet.data()[if cooked { COOKED_ETHERTYPE - 12 } else { 0 }..];
        let frame = Frame::decode(octets).unwrap();
        if !frame.body.starts_with(&ETHERTYPE.to_be_bytes()) {
            continue;
        }
        let mut reading = Reading::default();
        reading.add("frame.number", &number);
        if let Some(vlan) = frame.header.vlan {
            reading.add("vlan.id", &vlan.id());
            reading.add("vlan.priority", &vlan.priority());
        }
        reading.add_goose(frame.body);
        rows.push(reading.0);
    }
    rows
}

#[test]
fn every_layer_2_goose_frame_decodes_to_tsharks_values() {
    let (Some(corpus), Some(tshark)) = (triptime_testkit::corpus(), Tshark::find()) else { return };
    let fields: Vec<_> = FIELDS.split_whitespace().collect();
    let mut frames = 0;
    for entry in fs::read_dir(corpus.join("pcap")).unwrap() {
        let capture = entry.unwrap().path();
        let theirs = tshark.fields(&capture, "goose && !udp", &fields);
        let classic = capture.extension().is_some_and(|extension| extension == "pcap");
        let ours = if classic { our_reading(&capture) } else { Vec::new() };
        assert_eq!(ours.len(), theirs.len(), "{}", capture.display());
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_eq!(ours, theirs, "{}", capture.display());
        }
        frames += ours.len();
    }
    assert!(frames >= 460, "only {frames} frames were compared");
}
