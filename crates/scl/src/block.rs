//! What is known of one control block.

use serde::Serialize;
use triptime_measure::Nanos;

/// What a control block sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    Goose,
    Sv,
    Report,
}

/// A GSEControl, SampledValueControl or ReportControl. What the file does not say is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ControlBlock {
    /// Which of them.
    pub kind: Kind,
    /// Its IED's name.
    pub ied: String,
    /// Its logical device's `inst`.
    pub logical_device: String,
    /// Its own.
    pub name: String,
    /// As on the wire, such as `RELAYLD0/LLN0$GO$trip`.
    pub reference: String,
    /// Where it stands.
    pub line: u32,
    /// Its goID, svID or RptID.
    pub id: String,
    /// Its configuration's revision.
    pub conf_rev: u32,
    /// Whether it goes over UDP.
    pub routed: bool,
    /// Where it goes.
    #[serde(flatten)]
    pub address: Address,
    /// What it carries.
    pub data_set: Option<DataSet>,
    /// For Sampled Values.
    #[serde(flatten)]
    pub sampling: Option<Sampling>,
    /// For a report.
    #[serde(flatten)]
    pub reporting: Option<Reporting>,
    /// Unprotected, with every value and counter at its widest.
    pub pdu_bytes: Option<u64>,
    /// The same with its Ethernet header and an 802.1Q tag, if it goes as a frame.
    pub frame_bytes: Option<u64>,
}

/// From the Communication section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "they are the scenario's keys")]
pub struct Address {
    /// A MAC address or a multicast group; for a report, its server's IP address.
    pub destination: Option<String>,
    pub appid: Option<u16>,
    pub vlan: Option<u16>,
    pub priority: Option<u8>,
    pub min_time_ns: Option<Nanos>,
    pub max_time_ns: Option<Nanos>,
}

/// A data set whose every member was found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DataSet {
    /// As on the wire.
    pub reference: String,
    /// Its FCDAs.
    pub members: usize,
    /// Their types, as a scenario's `data_set`, unless no frame could hold them.
    pub layout: Option<String>,
    /// Their values in BER, each at its widest.
    pub bytes: u64,
    /// The same as an ASDU's samples, if each has a fixed width.
    #[serde(skip)]
    pub sample_bytes: Option<u64>,
    /// Their references, as a report may carry them.
    #[serde(skip)]
    pub(crate) reference_bytes: u64,
}

/// How Sampled Values are sent.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Sampling {
    /// In each frame.
    pub asdus: u32,
    /// `None` without a usable `smpRate`.
    pub frames_per_s: Option<f64>,
    /// The nominal frequency that this rests on, if any: the file's own, or else 50.
    pub nominal_hz: Option<f64>,
    /// The optional members of each ASDU, by their names in IEC 61850-9-2.
    pub options: Vec<&'static str>,
}

/// How reports are sent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "the standard's terms")]
pub struct Reporting {
    pub buffered: bool,
    pub instances: u32,
    pub buffer_time_ns: Nanos,
    pub integrity_period_ns: Nanos,
}

/// Something wrong with one control block.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    /// Of the element that is at fault.
    pub line: u32,
    /// Its reference.
    pub control_block: String,
    /// What is wrong.
    pub text: String,
}
