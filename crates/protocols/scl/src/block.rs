//! What is known of one control block.

use serde::Serialize;
use triptime_time::Nanos;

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
    /// Where else it goes, from its IED's other access points.
    pub further_addresses: Vec<Address>,
    /// For GOOSE: whether every number has a fixed width, as `fixedOffs` asks.
    pub fixed_offsets: bool,
    /// What it carries.
    pub data_set: Option<DataSet>,
    /// Why it has no data set, if it should have one.
    #[serde(skip)]
    pub(crate) unusable: Option<String>,
    /// For Sampled Values.
    #[serde(flatten)]
    pub sampling: Option<Sampling>,
    /// For a report.
    #[serde(flatten)]
    pub reporting: Option<Reporting>,
    /// Unprotected, with every value and counter at its widest.
    pub pdu_bytes: Option<u64>,
    /// Those octets with an Ethernet header and an 802.1Q tag, if it goes as a frame.
    pub frame_bytes: Option<u64>,
}

impl ControlBlock {
    /// The reason for a `pdu_bytes` of `None`.
    pub fn why_it_has_no_size(&self) -> &str {
        match (&self.data_set, &self.unusable) {
            (Some(_), _) => "its data set has a member without a fixed width",
            (None, Some(fault)) => fault,
            (None, None) => "it has no data set",
        }
    }

    /// The names by which a user may call it, in lower case and with a full stop for each `$`.
    pub fn spellings(&self) -> [String; 5] {
        let node = self.reference.split('$').next().unwrap_or_default();
        let Self { ied, logical_device, name, .. } = self;
        let spellings = [
            self.reference.replace('$', "."),
            format!("{node}.{name}"),
            format!("{ied}/{logical_device}/{name}"),
            format!("{ied}/{name}"),
            name.clone(),
        ];
        spellings.map(|spelling| spelling.to_lowercase())
    }

    /// Its address, and then its further ones.
    pub fn addresses(&self) -> impl Iterator<Item = &Address> {
        std::iter::once(&self.address).chain(&self.further_addresses)
    }
}

/// From the Communication section.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[expect(missing_docs, reason = "they are the scenario's keys")]
pub struct Address {
    /// The access point that sends it.
    pub access_point: Option<String>,
    /// The SubNetwork that it is sent into, if it is GOOSE or Sampled Values.
    pub subnetwork: Option<String>,
    /// Where it stands.
    #[serde(skip)]
    pub(crate) line: u32,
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
    /// Their values in a GOOSE message with fixed offsets.
    #[serde(skip)]
    pub(crate) fixed_bytes: u64,
    /// Their values as an ASDU's samples, if each has a fixed width.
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
    /// The nominal frequency that this rests on, if its rate is given in samples a period.
    pub nominal_hz: Option<f64>,
    /// How that frequency is known.
    pub nominal_hz_from: Option<FrequencySource>,
    /// The optional members of each ASDU, by their names in IEC 61850-9-2.
    pub options: Vec<&'static str>,
}

/// Where a control block's nominal frequency comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum FrequencySource {
    /// A VoltageLevel or a Line states it.
    #[serde(rename = "nomFreq")]
    NomFreq,
    /// One of its IED's logical nodes is rated for it.
    HzRtg,
    /// The file does not state it for this IED.
    #[serde(rename = "assumed")]
    Assumed,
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
