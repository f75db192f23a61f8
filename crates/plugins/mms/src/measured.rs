//! The client and the server as a transport: what is sent, and what counts as its arrival.

use std::time::Duration;

use triptime_measure::{Identity, Refusal, Stopwatch};
use triptime_plugin::{Key, Kind, Objection, Params, Secrets};
use triptime_stream::{Dialogue, Family, Fault, Phase, Protocol, Role, Step};
use triptime_wire::data::{Data, Value};
use triptime_wire::mms::report::{Member, Outgoing, trigger};
use triptime_wire::mms::{Access, Name, Request, Response, Variables, response};

use crate::model::{BLOCKS, DEFAULT_OPTIONS, DOMAIN, PAYLOAD};
use crate::{Client, Incoming, MAX_PDU, SharedIed};

/// As wide as every identity.
const SAMPLE_IDENTITY: u32 = 1 << 24;
const ENABLING: u32 = 1;

/// `transport = "mms"`.
pub struct Mms;

impl Family for Mms {
    const NAME: &'static str = "mms";
    const SUMMARY: &'static str = "MMS reports, Reads and associations, over TCP or mutual TLS";
    const SIZE: Key = Key::new(
        triptime_plugin::names::SIZE,
        Kind::Integer(64, MAX_PDU as i64),
        "Octets of the MMS PDU: the report, or a Read's response. By default 128",
    );
    const PORTS: [u16; 2] = [102, 3782];
    const HANDSHAKE_STAGES: &'static [&'static str] = &["tcp", "tls", "association"];

    const KEYS: &'static [Key] = &triptime_scl::KEYS;

    /// Our server has its own model, so a report control block gives only the size of its reports.
    fn import(params: &mut Params, files: &Secrets) -> Result<(), Objection> {
        let Some((block, _)) = triptime_scl::named(params, files, triptime_scl::Kind::Report)?
        else {
            return Ok(());
        };
        let size = block.pdu_bytes.unwrap_or(0).clamp(64, u32::MAX.into()).cast_signed();
        let too_long = |_| {
            Objection::Unsupported(format!(
                "its report may have {size} octets, and would come in segments"
            ))
        };
        params.default_to(
            &Self::SIZE,
            Self::SIZE.check(&triptime_plugin::Value::Integer(size)).map_err(too_long)?,
        );
        Ok(())
    }

    /// The session's and the presentation's headers, and TPKT's and COTP's for each TPDU.
    fn framed_len(size: usize) -> usize {
        const UPPER_LAYERS: usize = 19;
        const EACH_TPDU: usize = 7;
        const TPDU_HOLDS: usize = 8192 - 3;
        let data = size + UPPER_LAYERS;
        data + EACH_TPDU * data.div_ceil(TPDU_HOLDS)
    }

    fn protocol(size: usize, server_sends: bool) -> Box<dyn Protocol> {
        let report_payload = [0, 0x80].map(|sequence| {
            payload_for(size, |payload, out| sample_report(sequence, payload, out))
        });
        let shared = SharedIed { report_payload, ..SharedIed::default() };
        shared.ied.borrow_mut().fill_payload(Self::payload_len(size, server_sends), 0);
        Box::new(Measured { shared, subscribes: server_sends })
    }
}

impl Mms {
    /// The payload that brings a first report to `size` octets, or else a Read's response.
    pub fn payload_len(size: usize, is_report: bool) -> usize {
        payload_for(size, |payload, out| match is_report {
            true => sample_report(0, payload, out),
            false => response::read(out, SAMPLE_IDENTITY, None, |out| payload.encode(out)),
        })
    }
}

/// The longest payload whose PDU is no longer than `size`. Where a BER length grows by an octet, no
/// payload gives exactly `size`, and the PDU is a little shorter.
fn payload_for(size: usize, encode: impl Fn(&Value, &mut Vec<u8>)) -> usize {
    let fits = |&len: &usize| {
        let mut pdu = Vec::new();
        encode(&Value::OctetString(vec![0; len]), &mut pdu);
        pdu.len() <= size
    };
    (0..size).rev().find(fits).unwrap_or(0)
}

fn sample_report(sequence: u8, payload: &Value, out: &mut Vec<u8>) {
    let (name, counter) = (Name { domain: "", item: "" }, Value::Integer(SAMPLE_IDENTITY.into()));
    let members =
        &[&counter, payload].map(|value| Member { name, value, reason: trigger::DATA_CHANGE });
    let (id, options) = (BLOCKS[0].as_bytes(), DEFAULT_OPTIONS);
    Outgoing { id, options, sequence, time: Duration::ZERO, data_set: &[], conf_rev: 1, members }
        .encode(out);
}

struct Measured {
    shared: SharedIed,
    subscribes: bool,
}

impl Protocol for Measured {
    fn dialogue(&self, role: Role) -> Box<dyn Dialogue> {
        if role == Role::Server {
            return self.shared.dialogue(role);
        }
        let mut payload = Vec::new();
        Name { domain: DOMAIN, item: PAYLOAD }.encode_as_variable(&mut payload);
        Box::new(Caller {
            client: Client::default(),
            subscribes: self.subscribes,
            associated: false,
            payload,
        })
    }
}

/// Takes reports, or else reads the payload.
struct Caller {
    client: Client,
    subscribes: bool,
    associated: bool,
    /// The payload's name, encoded.
    payload: Vec<u8>,
}

impl Caller {
    fn enable_reports(&mut self, out: &mut Vec<u8>) {
        let (mut variables, mut values) = (Vec::new(), Vec::new());
        Name { domain: DOMAIN, item: &format!("LLN0$RP${}$RptEna", BLOCKS[0]) }
            .encode_as_variable(&mut variables);
        Value::Boolean(true).encode(&mut values);
        self.client.request(
            ENABLING,
            &Request::Write(Access::Variables(Variables(&variables)), &values),
            out,
        );
    }
}

impl Dialogue for Caller {
    fn begin(&mut self, out: &mut Vec<u8>) {
        self.client.open(out);
    }

    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        _: &mut Stopwatch<'_>,
    ) -> Result<Option<Step>, Fault> {
        let Some((incoming, used)) = self.client.receive(input, out)? else { return Ok(None) };
        let unwanted = |what: &dyn std::fmt::Debug| {
            Err(Fault::new(Refusal::Mismatch, format!("the server sent {what:?}")))
        };
        let message = match incoming {
            Incoming::Report(mut report) => match report.values.next() {
                Some(Ok(Ok(Data::Integer(count)))) => Some(count.unsigned_abs()),
                other => return unwanted(&other),
            },
            Incoming::Response(invoke_id, Response::Read(mut results)) => match results.next() {
                Some(Ok(Ok(Data::OctetString(_) | Data::VisibleString(_)))) => {
                    Some(invoke_id.into())
                }
                other => return unwanted(&other),
            },
            Incoming::Response(ENABLING, Response::Write(outcomes)) if outcomes == [Ok(())] => None,
            Incoming::Nothing => None,
            Incoming::Associated => {
                self.associated = true;
                if self.subscribes {
                    self.enable_reports(out);
                }
                None
            }
            other => return unwanted(&other),
        };
        Ok(Some(Step { used, message: message.map(Identity) }))
    }

    fn initiate(
        &mut self,
        identity: Identity,
        out: &mut Vec<u8>,
        _: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        let read =
            Request::Read { access: Access::Variables(Variables(&self.payload)), echo: false };
        self.client.request(identity.0 as u32, &read, out);
        Ok(())
    }

    fn leave(&mut self, out: &mut Vec<u8>) {
        self.client.conclude(out);
    }

    fn phase(&self) -> Phase {
        self.client.phase(self.associated)
    }

    fn awaits_answer(&self) -> bool {
        self.client.awaits_answer()
    }

    fn is_owed(&self) -> bool {
        self.client.is_owed()
    }
}
