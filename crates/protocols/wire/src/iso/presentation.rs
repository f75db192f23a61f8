//! The presentation protocol (ISO 8823-1) in normal mode, with BER as the only transfer syntax.

use crate::ber::{self, Reader, Writer};
use crate::{Error, Result};

const ACSE_SYNTAX: &[u8] = &[0x52, 1, 0, 1];
const MMS_SYNTAX: &[u8] = &[0x28, 0xca, 0x22, 2, 1];
/// 1.0.840.0.1.0.1.1, which also names that mechanism of authentication.
pub(super) const CERTIFICATE_SYNTAX: &[u8] = &[0x28, 0x86, 0x48, 0, 1, 0, 1, 1];
const BER: &[u8] = &[0x51, 1];
const SELECTOR: [u8; 4] = [0, 0, 0, 1];

const SET: u8 = 0x31;
const SEQUENCE: u8 = 0x30;
const INTEGER: u8 = 0x02;
const OBJECT_ID: u8 = 0x06;
const MODE: u8 = 0xa0;
const PARAMETERS: u8 = 0xa2;
const CONTEXT_LIST: u8 = 0xa4;
const RESULT_LIST: u8 = 0xa5;
const USER_DATA: u8 = 0x61;
const SINGLE_TYPE: u8 = 0xa0;

/// The numbers that the caller gave to the abstract syntaxes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contexts {
    /// For ACSE.
    pub acse: u32,
    /// For MMS.
    pub mms: u32,
    /// For authentication by certificate, if one was proposed.
    pub certificate: Option<u32>,
}

impl Contexts {
    /// What every known stack proposes.
    pub const USUAL: Self = Self { acse: 1, mms: 3, certificate: None };
    /// What we propose for authentication by certificate.
    pub const WITH_CERTIFICATE: Self = Self { certificate: Some(5), ..Self::USUAL };
}

/// A connect PDU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Connect<'a> {
    /// The contexts that we can serve.
    pub contexts: Contexts,
    /// All that were proposed, each of which gets an answer.
    proposed: &'a [u8],
    /// The ACSE request.
    pub acse: &'a [u8],
}

impl<'a> Connect<'a> {
    /// Fails unless both ACSE and MMS are proposed.
    pub fn decode(ppdu: &'a [u8]) -> Result<Self> {
        let parameters = ber::find(Reader::new(ppdu).required(SET)?, PARAMETERS)?;
        let proposed = ber::find(parameters, CONTEXT_LIST)?;
        let (mut list, mut acse, mut mms, mut certificate) =
            (Reader::new(proposed), None, None, None);
        while let Some(context) = list.optional(SEQUENCE)? {
            let id = ber::unsigned(ber::find(context, INTEGER)?)?;
            match ber::find(context, OBJECT_ID)? {
                ACSE_SYNTAX => acse = acse.or(Some(id)),
                MMS_SYNTAX => mms = mms.or(Some(id)),
                CERTIFICATE_SYNTAX => certificate = certificate.or(Some(id)),
                _ => {}
            }
        }
        let (acse, mms) = acse.zip(mms).ok_or(Error::Invalid("presentation context list"))?;
        Ok(Self {
            contexts: Contexts { acse, mms, certificate },
            proposed,
            acse: value(ber::find(parameters, USER_DATA)?)?.1,
        })
    }

    /// Appends the answer that accepts it, around an ACSE response.
    pub fn encode_accept(&self, out: &mut Vec<u8>, acse: impl FnOnce(&mut Vec<u8>)) {
        write_normal_mode(out, |out| {
            out.element(0x83, &SELECTOR);
            out.nested(RESULT_LIST, |out| {
                let mut list = Reader::new(self.proposed);
                while let Ok(context) = list.required(SEQUENCE) {
                    out.nested(SEQUENCE, |out| match ber::find(context, OBJECT_ID) {
                        Ok(ACSE_SYNTAX | MMS_SYNTAX | CERTIFICATE_SYNTAX) => {
                            out.integer(0x80, 0);
                            out.element(0x81, BER);
                        }
                        // Rejected by the provider: the abstract syntax is not supported.
                        _ => out.extend([0x80, 1, 2, 0x82, 1, 1]),
                    });
                }
            });
            encode_data(out, self.contexts.acse, acse);
        });
    }
}

/// Appends a connect PDU around an ACSE request.
pub fn encode_connect(
    out: &mut Vec<u8>,
    called: &[u8],
    contexts: Contexts,
    acse: impl FnOnce(&mut Vec<u8>),
) {
    write_normal_mode(out, |out| {
        out.element(0x81, &SELECTOR);
        out.element(0x82, called);
        out.nested(CONTEXT_LIST, |out| {
            let of_certificate = contexts.certificate.map(|id| (id, CERTIFICATE_SYNTAX));
            for (id, syntax) in [(contexts.acse, ACSE_SYNTAX), (contexts.mms, MMS_SYNTAX)]
                .into_iter()
                .chain(of_certificate)
            {
                out.nested(SEQUENCE, |out| {
                    out.integer(INTEGER, id);
                    out.element(OBJECT_ID, syntax);
                    out.nested(SEQUENCE, |out| out.element(OBJECT_ID, BER));
                });
            }
        });
        encode_data(out, contexts.acse, acse);
    });
}

/// The ACSE response in an accept PDU.
pub fn decode_accept(ppdu: &[u8]) -> Result<&[u8]> {
    ber::descend(ppdu, &[SET, PARAMETERS, USER_DATA, SEQUENCE, SINGLE_TYPE])
}

/// Appends one PDU of the layer above, in `context`.
pub fn encode_data(out: &mut Vec<u8>, context: u32, pdu: impl FnOnce(&mut Vec<u8>)) {
    out.nested(USER_DATA, |out| {
        out.nested(SEQUENCE, |out| {
            out.integer(INTEGER, context);
            out.nested(SINGLE_TYPE, pdu);
        });
    });
}

/// The context and the PDU in a message.
pub fn decode_data(ppdu: &[u8]) -> Result<(u32, &[u8])> {
    value(Reader::new(ppdu).required(USER_DATA)?)
}

/// Appends a user abort, around an ACSE abort.
pub fn encode_abort(out: &mut Vec<u8>, context: u32, acse: impl FnOnce(&mut Vec<u8>)) {
    out.nested(0xa0, |out| encode_data(out, context, acse));
}

fn value(user_data: &[u8]) -> Result<(u32, &[u8])> {
    let mut members = Reader::new(Reader::new(user_data).required(SEQUENCE)?);
    members.optional(OBJECT_ID)?;
    Ok((ber::unsigned(members.required(INTEGER)?)?, members.required(SINGLE_TYPE)?))
}

fn write_normal_mode(out: &mut Vec<u8>, parameters: impl FnOnce(&mut Vec<u8>)) {
    out.nested(SET, |out| {
        out.nested(MODE, |out| out.integer(0x80, 1));
        out.nested(PARAMETERS, parameters);
    });
}
