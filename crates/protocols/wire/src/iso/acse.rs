//! Association control (ISO 8650-1), carrying MMS Initiate.

use super::Called;
use super::presentation::{CERTIFICATE_SYNTAX, Contexts};
use crate::Result;
use crate::ber::{self, Reader, Writer};

/// A release request, for the reason "normal".
pub const RELEASE_REQUEST: [u8; 5] = [0x62, 3, 0x80, 1, 0];
/// Its response.
pub const RELEASE_RESPONSE: [u8; 2] = [0x63, 0];
/// An abort by the user.
pub const ABORT: [u8; 5] = [0x64, 3, 0x80, 1, 0];

const MMS_CONTEXT: &[u8] = &[0x28, 0xca, 0x22, 2, 3];
/// With its qualifier: what configuration tools propose.
const CALLING: (&[u32], u16) = (&[1, 1, 1, 999], 12);

const REQUEST: u8 = 0x60;
const RESPONSE: u8 = 0x61;
const CONTEXT_NAME: u8 = 0xa1;
const RESULT: u8 = 0xa2;
const USER_INFORMATION: u8 = 0xbe;
const EXTERNAL: u8 = 0x28;
const INTEGER: u8 = 0x02;
const OBJECT_ID: u8 = 0x06;

const PASSWORD: u8 = 0x80;
/// 2.2.3.1, of ISO 8650-1.
const BY_PASSWORD: &[u8] = &[0x52, 3, 1];
/// The tags of the requirements, the mechanism and the value: in a request, and in a response.
const REQUESTS_TAGS: [u8; 3] = [0x8a, 0x8b, 0xac];
const RESPONSES_TAGS: [u8; 3] = [0x88, 0x89, 0xaa];
/// The way from an authentication value to its certificate, time and signature.
const TO_CERTIFICATE: [u8; 3] = [0xa2, 0xa0, 0xa0];

/// How one side proves who it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Authentication<'a> {
    /// By a password, in the clear.
    Password(&'a [u8]),
    /// By signing the time, as in IEC 62351-4.
    Certificate {
        /// In DER.
        certificate: &'a [u8],
        /// The characters of a GeneralizedTime.
        time: &'a [u8],
        /// Over those characters.
        signature: &'a [u8],
    },
}

impl<'a> Authentication<'a> {
    /// That of an association request or of its response. `None` if it has none.
    pub fn decode(apdu: &'a [u8]) -> Result<Option<Self>> {
        let (tag, members) = Reader::new(apdu).any()?;
        let [.., value_tag] = if tag == REQUEST { REQUESTS_TAGS } else { RESPONSES_TAGS };
        let Ok(value) = ber::find(members, value_tag) else { return Ok(None) };
        if let Some(password) = Reader::new(value).optional(PASSWORD)? {
            return Ok(Some(Self::Password(password)));
        }
        let mut fields = Reader::new(TO_CERTIFICATE.into_iter().try_fold(value, ber::find)?);
        Ok(Some(Self::Certificate {
            certificate: fields.required(0x80)?,
            time: fields.required(0x81)?,
            signature: fields.required(0x82)?,
        }))
    }

    fn encode(
        self,
        out: &mut Vec<u8>,
        [requirements, mechanism, value]: [u8; 3],
        contexts: Contexts,
    ) {
        out.element(requirements, &[7, 0x80]);
        out.element(
            mechanism,
            if matches!(self, Self::Password(_)) { BY_PASSWORD } else { CERTIFICATE_SYNTAX },
        );
        let [external, single, choice] = TO_CERTIFICATE;
        out.nested(value, |out| match self {
            Self::Password(password) => out.element(PASSWORD, password),
            Self::Certificate { certificate, time, signature } => out.nested(external, |out| {
                contexts.certificate.into_iter().for_each(|id| out.integer(INTEGER, id));
                out.nested(single, |out| {
                    out.nested(choice, |out| {
                        (0x80..)
                            .zip([certificate, time, signature])
                            .for_each(|(tag, field)| out.element(tag, field));
                    });
                });
            }),
        });
    }
}

/// Appends an association request around an Initiate request.
pub fn encode_request(
    out: &mut Vec<u8>,
    called: &Called,
    authentication: Option<Authentication<'_>>,
    contexts: Contexts,
    initiate: impl FnOnce(&mut Vec<u8>),
) {
    write(out, REQUEST, contexts.mms, initiate, |out| {
        for (tag, (title, qualifier)) in
            [(0xa2, (&called.ap_title[..], called.ae_qualifier)), (0xa6, CALLING)]
        {
            out.nested(tag, |out| out.nested(OBJECT_ID, |out| encode_arcs(out, title)));
            out.nested(tag + 1, |out| out.integer(INTEGER, qualifier));
        }
        authentication.into_iter().for_each(|proof| proof.encode(out, REQUESTS_TAGS, contexts));
    });
}

/// The first two share a number, and each number is in base 128.
fn encode_arcs(out: &mut Vec<u8>, arcs: &[u32]) {
    let [first, second, rest @ ..] = arcs else { return };
    for arc in [40 * u64::from(*first) + u64::from(*second)]
        .into_iter()
        .chain(rest.iter().map(|&arc| arc.into()))
    {
        let digits = (0..=arc.max(1).ilog(128)).rev();
        out.extend(
            digits.map(|place| (arc >> (7 * place)) as u8 & 0x7f | u8::from(place > 0) << 7),
        );
    }
}

/// Appends an acceptance around an Initiate response.
pub fn encode_response(
    out: &mut Vec<u8>,
    authentication: Option<Authentication<'_>>,
    contexts: Contexts,
    initiate: impl FnOnce(&mut Vec<u8>),
) {
    write(out, RESPONSE, contexts.mms, initiate, |out| {
        out.nested(RESULT, |out| out.integer(INTEGER, 0));
        out.nested(0xa3, |out| out.nested(0xa1, |out| out.integer(INTEGER, 0)));
        authentication.into_iter().for_each(|proof| proof.encode(out, RESPONSES_TAGS, contexts));
    });
}

/// The Initiate request in an association request. Its titles are not looked at.
pub fn decode_request(apdu: &[u8]) -> Result<&[u8]> {
    initiate(Reader::new(apdu).required(REQUEST)?)
}

/// The Initiate response in an acceptance, or `None` for a rejection.
pub fn decode_response(apdu: &[u8]) -> Result<Option<&[u8]>> {
    let members = ber::descend(apdu, &[RESPONSE])?;
    let result: u8 = ber::unsigned(ber::find(ber::find(members, RESULT)?, INTEGER)?)?;
    (result == 0).then(|| initiate(members)).transpose()
}

fn initiate(members: &[u8]) -> Result<&[u8]> {
    ber::descend(members, &[USER_INFORMATION, EXTERNAL, 0xa0])
}

fn write(
    out: &mut Vec<u8>,
    tag: u8,
    mms_context: u32,
    initiate: impl FnOnce(&mut Vec<u8>),
    members: impl FnOnce(&mut Vec<u8>),
) {
    out.nested(tag, |out| {
        out.nested(CONTEXT_NAME, |out| out.element(OBJECT_ID, MMS_CONTEXT));
        members(out);
        out.nested(USER_INFORMATION, |out| {
            out.nested(EXTERNAL, |out| {
                out.integer(INTEGER, mms_context);
                out.nested(0xa0, initiate);
            });
        });
    });
}
