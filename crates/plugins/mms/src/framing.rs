//! What a client and a server do alike below MMS.

use triptime_measure::Refusal;
use triptime_stream::Fault;
use triptime_wire::data::MAX_DEPTH;
use triptime_wire::iso::acse;
use triptime_wire::iso::cotp::{self, Connect, Tpdu, TpduSize};
use triptime_wire::iso::presentation::{self, Contexts};
use triptime_wire::iso::session::{self, Kind};
use triptime_wire::mms::Initiate;

/// The octets in the largest PDU that either end takes.
pub const MAX_PDU: usize = 65_000;

/// Room for the session's and the presentation's headers, or for an association request's.
const ENVELOPE: usize = 1024;

/// What both ends propose.
pub(crate) const TERMS: Initiate =
    Initiate { max_pdu: MAX_PDU as u32, outstanding: [64, 64], nesting: MAX_DEPTH as u8 };

pub(crate) fn violation(what: impl Into<String>) -> Fault {
    Fault::new(Refusal::Malformed, what)
}

pub(crate) fn malformed(error: triptime_wire::Error) -> Fault {
    violation(format!("not MMS: {error}"))
}

/// What one TPKT came to.
pub(crate) enum Unit<'a> {
    Request(Connect<'a>),
    Confirm(Connect<'a>),
    /// Not the last piece of its message.
    Piece,
    /// A whole session PDU, with its user data.
    Message(Kind, &'a [u8]),
}

/// Joins the pieces of a message.
#[derive(Default)]
pub(crate) struct Reassembly {
    pieces: Vec<u8>,
    within: bool,
}

impl Reassembly {
    /// The first TPKT of `input` and its octets, or `None` until all have arrived.
    pub(crate) fn take<'a>(
        &'a mut self,
        input: &'a [u8],
    ) -> Result<Option<(Unit<'a>, usize)>, Fault> {
        let Some((tpdu, used)) = Tpdu::decode(input).map_err(malformed)? else { return Ok(None) };
        let (payload, last) = match tpdu {
            Tpdu::Request(connect) => return Ok(Some((Unit::Request(connect), used))),
            Tpdu::Confirm(connect) => return Ok(Some((Unit::Confirm(connect), used))),
            Tpdu::Disconnect => {
                return Err(Fault::new(Refusal::Broken, "the peer disconnected the transport"));
            }
            Tpdu::Data { payload, last } => (payload, last),
        };
        let first = !std::mem::replace(&mut self.within, !last);
        if first {
            self.pieces.clear();
        }
        if self.pieces.len() + payload.len() > MAX_PDU + ENVELOPE {
            return Err(violation(format!("a PDU is larger than the limit of {MAX_PDU} octets")));
        }
        if !(first && last) {
            self.pieces.extend_from_slice(payload);
        }
        if !last {
            return Ok(Some((Unit::Piece, used)));
        }
        let (kind, user_data) =
            session::decode(if first { payload } else { &self.pieces }).map_err(malformed)?;
        Ok(Some((Unit::Message(kind, user_data), used)))
    }

    pub(crate) fn is_within(&self) -> bool {
        self.within
    }
}

/// What the two ends have agreed, and how to send under it.
#[derive(Clone, Copy)]
pub(crate) struct Framing {
    pub(crate) size: TpduSize,
    pub(crate) contexts: Contexts,
    pub(crate) terms: Initiate,
}

impl Default for Framing {
    fn default() -> Self {
        Self { size: TpduSize::LARGEST, contexts: Contexts::USUAL, terms: TERMS }
    }
}

impl Framing {
    pub(crate) fn session(
        &self,
        out: &mut Vec<u8>,
        kind: Kind,
        user_data: impl FnOnce(&mut Vec<u8>),
    ) {
        cotp::encode_data(out, self.size, |out| session::encode(out, kind, user_data));
    }

    pub(crate) fn mms(&self, out: &mut Vec<u8>, pdu: impl FnOnce(&mut Vec<u8>)) {
        self.session(out, Kind::Data, |out| presentation::encode_data(out, self.contexts.mms, pdu));
    }

    /// A release request or its response.
    pub(crate) fn release(&self, out: &mut Vec<u8>, kind: Kind, apdu: &[u8]) {
        self.session(out, kind, |out| {
            presentation::encode_data(out, self.contexts.acse, |out| out.extend(apdu))
        });
    }

    pub(crate) fn abort(&self, out: &mut Vec<u8>) {
        let context = self.contexts.acse;
        self.session(out, Kind::Abort, |out| {
            presentation::encode_abort(out, context, |out| out.extend(acse::ABORT))
        });
    }

    /// The MMS PDU in a data message.
    pub(crate) fn unwrap<'a>(&self, user_data: &'a [u8]) -> Result<&'a [u8], Fault> {
        match presentation::decode_data(user_data).map_err(malformed)? {
            (context, pdu) if context == self.contexts.mms => Ok(pdu),
            _ => Err(violation("data in another presentation context than MMS's")),
        }
    }
}
