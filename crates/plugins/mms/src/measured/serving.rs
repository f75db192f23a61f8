//! The server's side of a cell.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use triptime_measure::{Identity, Stopwatch};
use triptime_stream::{Dialogue, Protocol, Role};
use triptime_wire::data::Value;
use triptime_wire::mms::report::{Entry, Outgoing, trigger};
use triptime_wire::mms::response;

use super::settings::{Settings, Work};
use crate::ied::data_set;
use crate::model::{BUFFERED_OPTIONS, Layout, report_id};
use crate::report_buffer::State;
use crate::{Authenticator, Ied, SharedIed};

/// As wide as every identity.
const SAMPLE_IDENTITY: u32 = 1 << 24;
/// From each of these on, a SqNum takes one octet more.
const SEQUENCE_WIDTHS: [u16; 3] = [0, 0x80, 0x8000];

pub(super) struct Serving {
    shared: SharedIed,
    /// The payload's length in a report, for each width of its SqNum.
    report_payloads: [usize; SEQUENCE_WIDTHS.len()],
}

impl Serving {
    pub(super) fn new(settings: Settings, authenticator: Arc<Authenticator>) -> Self {
        let mut ied = Ied::new(&settings.layout());
        ied.set_state(State { count: 0, payload_len: payload_len(settings, 0) as u32 });
        Self {
            shared: SharedIed { ied: Rc::new(RefCell::new(ied)), authenticator },
            report_payloads: SEQUENCE_WIDTHS.map(|sequence| payload_len(settings, sequence)),
        }
    }
}

impl Protocol for Serving {
    fn dialogue(&self, role: Role, number: usize) -> Box<dyn Dialogue> {
        self.shared.dialogue(role, number)
    }

    fn announce(&self, identity: Identity, watch: &Stopwatch<'_>) {
        let mut ied = self.shared.ied.borrow_mut();
        let sequence = ied.next_sequence().unwrap_or(0);
        let width = SEQUENCE_WIDTHS.partition_point(|&from| from <= sequence) - 1;
        ied.change(identity.0 as u32, self.report_payloads[width], watch);
    }

    fn begin_afresh(&self) {
        self.shared.ied.borrow_mut().purge();
    }
}

/// The longest payload with which a whole report with this SqNum, or else a Read's response, is no
/// longer than the cell's size. Where a BER length grows by an octet, the PDU is a little shorter.
pub(super) fn payload_len(settings: Settings, sequence: u16) -> usize {
    let fits =
        |&payload_len: &usize| sample(settings, sequence, payload_len).len() <= settings.size;
    Vec::from_iter(0..settings.size).partition_point(fits).saturating_sub(1)
}

fn sample(settings: Settings, sequence: u16, payload_len: usize) -> Vec<u8> {
    let mut pdu = Vec::new();
    let Work::Reports { buffer, .. } = settings.work else {
        response::read(&mut pdu, SAMPLE_IDENTITY, None, |out| {
            Value::OctetString(vec![0; payload_len]).encode(out)
        });
        return pdu;
    };
    let layout = Layout { payloads: settings.payloads(), ..Layout::default() };
    let report = Outgoing {
        id: &report_id(buffer.is_some(), 0).into_bytes(),
        options: BUFFERED_OPTIONS,
        sequence,
        time: Duration::ZERO,
        data_set: &[],
        entry: buffer.map(|_| Entry { id: [0; 8], follows_overflow: false }),
        conf_rev: 1,
        segment: None,
        members: &data_set(
            &layout,
            State { count: SAMPLE_IDENTITY, payload_len: payload_len as u32 },
        ),
        reason: trigger::DATA_CHANGE,
    };
    report.encode(&mut pdu);
    pdu
}
