use super::response::Results;
use super::tags::{REQUEST, RESPONSE, UNCONFIRMED};
use super::{Access, INTEGER};
use crate::ber::{self, Reader, Writer};
use crate::{Error, Result};

const ERROR: u8 = 0xa2;
const REJECT: u8 = 0xa4;
const INITIATE_REQUEST: u8 = 0xa8;
const INITIATE_RESPONSE: u8 = 0xa9;
const CONCLUDE_REQUEST: u8 = 0x8b;
const CONCLUDE_RESPONSE: u8 = 0x8c;

/// Arrays, structures, named variables and named lists.
const PARAMETER_BITS: [u8; 3] = [5, 0xe1, 0];
/// GetNameList, Identify, Read, Write, the two attribute services, InformationReport and Conclude.
const SERVICE_BITS: [u8; 12] = [3, 0x6e, 0x08, 0, 0, 0, 0, 0, 0, 0, 0x01, 0x10];

/// One MMS PDU. A service stays encoded, so that a bad one can be rejected by its invoke id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pdu<'a> {
    /// An invoke id, and a service for [`Request::decode`](super::Request::decode).
    Request(u32, &'a [u8]),
    /// An invoke id, and a service for [`Response::decode`](super::Response::decode).
    Response(u32, &'a [u8]),
    /// The request with this invoke id failed.
    Error(u32, ServiceError),
    /// An InformationReport.
    Report(Access<'a>, Results<'a>),
    /// A PDU, with this invoke id if it had one, was not understood.
    Reject(Option<u32>, Reject),
    /// The caller's terms.
    InitiateRequest(Initiate),
    /// The terms that hold.
    InitiateResponse(Initiate),
    /// The caller is done.
    ConcludeRequest,
    /// So be it.
    ConcludeResponse,
}

impl<'a> Pdu<'a> {
    /// Conclude's request, whole.
    pub const CONCLUDE_REQUEST: [u8; 2] = [CONCLUDE_REQUEST, 0];
    /// Its response.
    pub const CONCLUDE_RESPONSE: [u8; 2] = [CONCLUDE_RESPONSE, 0];

    /// Decodes the PDU at the start of `octets`.
    pub fn decode(octets: &'a [u8]) -> Result<Self> {
        let (tag, content) = match octets.first() {
            Some(&INITIATE_RESPONSE) => {
                (INITIATE_RESPONSE, ber::descend(octets, &[INITIATE_RESPONSE])?)
            }
            _ => Reader::new(octets).any()?,
        };
        let mut members = Reader::new(content);
        let coded = |(tag, code): (u8, &[u8])| Ok((tag & 0x1f, ber::unsigned(code)?));
        Ok(match tag {
            REQUEST => Self::Request(ber::unsigned(members.required(INTEGER)?)?, members.rest()),
            RESPONSE => Self::Response(ber::unsigned(members.required(INTEGER)?)?, members.rest()),
            ERROR => {
                let (class, code) =
                    coded(Reader::new(ber::find(ber::find(content, 0xa2)?, 0xa0)?).any()?)?;
                Self::Error(ber::unsigned(members.required(0x80)?)?, ServiceError { class, code })
            }
            UNCONFIRMED => {
                let mut report = Reader::new(members.required(0xa0)?);
                Self::Report(Access::decode(&mut report)?, Results(report.required(0xa0)?))
            }
            REJECT => {
                let invoke_id = members.optional(0x80)?.map(ber::unsigned).transpose()?;
                let (of, code) = coded(members.any()?)?;
                Self::Reject(invoke_id, Reject { of, code })
            }
            INITIATE_REQUEST => Self::InitiateRequest(Initiate::decode(members)?),
            INITIATE_RESPONSE => Self::InitiateResponse(Initiate::decode(members)?),
            CONCLUDE_REQUEST => Self::ConcludeRequest,
            CONCLUDE_RESPONSE => Self::ConcludeResponse,
            _ => return Err(Error::Unexpected(tag)),
        })
    }
}

/// The terms of an association.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Initiate {
    /// The octets in the largest PDU.
    pub max_pdu: u32,
    /// How many requests may be unanswered: the caller's, and the callee's.
    pub outstanding: [u16; 2],
    /// How deep data may nest.
    pub nesting: u8,
}

impl Initiate {
    /// The terms that both sides can keep.
    #[must_use]
    pub fn meet(self, other: Self) -> Self {
        Self {
            max_pdu: self.max_pdu.min(other.max_pdu),
            outstanding: [0, 1].map(|side| self.outstanding[side].min(other.outstanding[side])),
            nesting: self.nesting.min(other.nesting),
        }
    }

    /// Appends them as a request.
    pub fn encode_request(&self, out: &mut Vec<u8>) {
        self.encode(INITIATE_REQUEST, out);
    }

    /// Appends them as a response.
    pub fn encode_response(&self, out: &mut Vec<u8>) {
        self.encode(INITIATE_RESPONSE, out);
    }

    /// A limit that is left out is no limit.
    fn decode(mut members: Reader<'_>) -> Result<Self> {
        Ok(Self {
            max_pdu: members.optional(0x80)?.map_or(Ok(u32::MAX), ber::unsigned)?,
            outstanding: [
                ber::unsigned(members.required(0x81)?)?,
                ber::unsigned(members.required(0x82)?)?,
            ],
            nesting: members.optional(0x83)?.map_or(Ok(u8::MAX), ber::unsigned)?,
        })
    }

    fn encode(&self, tag: u8, out: &mut Vec<u8>) {
        out.nested(tag, |out| {
            out.integer(0x80, self.max_pdu);
            out.integer(0x81, self.outstanding[0]);
            out.integer(0x82, self.outstanding[1]);
            out.integer(0x83, self.nesting);
            out.nested(0xa4, |out| {
                out.integer(0x80, 1);
                out.element(0x81, &PARAMETER_BITS);
                out.element(0x82, &SERVICE_BITS);
            });
        });
    }
}

/// Why a request that was understood failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ServiceError {
    /// Its class.
    pub class: u8,
    /// Its code within that.
    pub code: u8,
}

impl ServiceError {
    /// Access: object non-existent.
    pub const NON_EXISTENT: Self = Self { class: 7, code: 2 };
    /// Service: the response would exceed the PDU size.
    pub const TOO_LARGE: Self = Self { class: 4, code: 3 };

    /// Appends a whole PDU.
    pub fn encode(self, out: &mut Vec<u8>, invoke_id: u32) {
        out.nested(ERROR, |out| {
            out.integer(0x80, invoke_id);
            out.nested(0xa2, |out| {
                out.nested(0xa0, |out| out.integer(0x80 | self.class, self.code))
            });
        });
    }
}

/// Why a PDU was not understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reject {
    /// What kind of PDU it was.
    pub of: u8,
    /// The reason, within that kind.
    pub code: u8,
}

#[expect(missing_docs, reason = "the standard's names")]
impl Reject {
    pub const UNRECOGNIZED_SERVICE: Self = Self { of: 1, code: 1 };
    pub const INVALID_ARGUMENT: Self = Self { of: 1, code: 4 };
    pub const UNKNOWN_PDU_TYPE: Self = Self { of: 5, code: 0 };
    pub const INVALID_PDU: Self = Self { of: 5, code: 1 };
}

impl Reject {
    /// Appends a whole PDU.
    pub fn encode(self, out: &mut Vec<u8>, invoke_id: Option<u32>) {
        out.nested(REJECT, |out| {
            invoke_id.into_iter().for_each(|id| out.integer(0x80, id));
            out.integer(0x80 | self.of, self.code);
        });
    }
}
