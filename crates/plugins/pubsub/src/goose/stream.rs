//! What is fixed about a stream, and how its PDUs are laid out.

use std::time::Duration;

use triptime_wire::data::{Value, encode_all};
use triptime_wire::envelope::Label;
use triptime_wire::goose::{Counter, Fields};
use triptime_wire::time::UtcTime;

/// The values in a stream's frames.
#[derive(Clone)]
pub(super) enum Values {
    Plain(Vec<Value>),
    /// With an octet string that brings the PDU to this size.
    Padded(Vec<Value>, usize),
    /// As a reflector received them, with their number.
    Copied(Vec<u8>, u32),
}

/// What changes from frame to frame, besides the values.
#[derive(Clone, Copy)]
pub(super) struct State {
    pub(super) t: UtcTime,
    pub(super) st_num: Counter,
    pub(super) sq_num: Counter,
    pub(super) time_allowed_to_live: u32,
}

impl State {
    pub(super) fn widest() -> Self {
        let most = Counter(u32::MAX);
        // Twice the longest `max_time`.
        Self {
            t: UtcTime::new(Duration::ZERO, 0),
            st_num: most,
            sq_num: most,
            time_allowed_to_live: 120_000,
        }
    }
}

/// A control block, as both ends know it.
pub(super) struct ControlBlock {
    pub(super) label: Label,
    pub(super) gocb_ref: Vec<u8>,
    pub(super) dat_set: String,
    pub(super) go_id: String,
    pub(super) conf_rev: u32,
}

impl ControlBlock {
    /// Whether a received PDU is this control block's, as configured. It is simulated if either
    /// flag says so, since some publishers set only the PDU's.
    pub(super) fn describes(&self, label: Label, fields: &Fields<'_>) -> bool {
        fields.gocb_ref == self.gocb_ref
            && fields.dat_set == self.dat_set.as_bytes()
            && fields.conf_rev == self.conf_rev
            && (fields.simulation || label.simulation) == self.label.simulation
            && !fields.nds_com
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>, state: State, values: &Values) {
        let fields = Fields {
            gocb_ref: &self.gocb_ref,
            time_allowed_to_live: state.time_allowed_to_live,
            dat_set: self.dat_set.as_bytes(),
            go_id: Some(self.go_id.as_bytes()),
            t: state.t,
            st_num: state.st_num,
            sq_num: state.sq_num,
            simulation: self.label.simulation,
            conf_rev: self.conf_rev,
            nds_com: false,
            num_dat_set_entries: match values {
                Values::Plain(values) => values.len() as u32,
                Values::Padded(values, _) => values.len() as u32 + 1,
                Values::Copied(_, entries) => *entries,
            },
        };
        match values {
            Values::Plain(values) => fields.encode(out, |out| encode_all(values, out)),
            Values::Padded(values, size) => {
                fields.encode_padded(out, *size, |out| encode_all(values, out))
            }
            Values::Copied(octets, _) => fields.encode(out, |out| out.extend_from_slice(octets)),
        }
    }
}
