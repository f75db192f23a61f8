//! Confirmed responses: [`Response`] as received, and functions that append each as a whole PDU.

use super::service::{IDENTIFY, LIST_ATTRIBUTES, NAME_LIST, READ, VARIABLE_ATTRIBUTES, WRITE};
use super::{Access, IDENTIFIER, INTEGER, Name, Type, Variables, text};
use crate::Result;
use crate::ber::{self, Reader, Writer};
use crate::data::Data;

const FAILURE: u8 = 0x80;
const WRITTEN: u8 = 0x81;
const DELETABLE: u8 = 0x80;

/// Why one variable of a Read or a Write failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AccessError(pub u8);

#[expect(missing_docs, reason = "the standard's names")]
impl AccessError {
    pub const TEMPORARILY_UNAVAILABLE: Self = Self(2);
    pub const DENIED: Self = Self(3);
    pub const TYPE_INCONSISTENT: Self = Self(7);
    pub const UNSUPPORTED: Self = Self(9);
    pub const NON_EXISTENT: Self = Self(10);
    pub const VALUE_INVALID: Self = Self(11);
}

impl AccessError {
    /// Appends it in the place of a value.
    pub fn encode(self, out: &mut Vec<u8>) {
        out.integer(FAILURE, self.0);
    }
}

/// What became of one variable.
pub type Outcome<T> = std::result::Result<T, AccessError>;

/// The values of a Read or a report, decoded one at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Results<'a>(pub(super) &'a [u8]);

impl<'a> Iterator for Results<'a> {
    type Item = Result<Outcome<Data<'a>>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut list = Reader::new(std::mem::take(&mut self.0));
        (!list.rest().is_empty()).then(|| {
            let (tag, content) = list.any()?;
            self.0 = list.rest();
            if tag == FAILURE {
                return Ok(Err(AccessError(ber::unsigned(content)?)));
            }
            Data::decode(tag, content, 0).map(Ok)
        })
    }
}

/// A confirmed response. Only a Read is decoded without allocating; the others are never timed.
#[derive(Clone, Debug, PartialEq)]
pub enum Response<'a> {
    /// The vendor, model and revision.
    Identify([&'a str; 3]),
    /// A page of names, and whether more follow.
    NameList(Vec<&'a str>, bool),
    /// A result for each variable.
    Read(Results<'a>),
    /// An outcome for each variable that was written.
    Write(Vec<Outcome<()>>),
    /// A variable's type.
    VariableAttributes(Type),
    /// A data set's members.
    ListAttributes(Variables<'a>),
}

impl<'a> Response<'a> {
    /// Decodes the service of a [`Pdu::Response`](super::Pdu). `None` is one that we lack.
    pub fn decode(service: &'a [u8]) -> Result<Option<Self>> {
        let known = [IDENTIFY, NAME_LIST, READ, WRITE, VARIABLE_ATTRIBUTES, LIST_ATTRIBUTES];
        if service.first().is_some_and(|tag| !known.contains(tag)) {
            return Ok(None);
        }
        let (tag, content) = Reader::new(service).any()?;
        let mut members = Reader::new(content);
        Ok(Some(match tag {
            IDENTIFY => {
                let mut field = |tag| text(members.required(tag)?);
                Self::Identify([field(0x80)?, field(0x81)?, field(0x82)?])
            }
            NAME_LIST => {
                let (mut list, mut names) = (Reader::new(members.required(0xa0)?), Vec::new());
                while let Some(name) = list.optional(IDENTIFIER)? {
                    names.push(text(name)?);
                }
                Self::NameList(names, members.optional(0x81)?.map_or(Ok(true), ber::boolean)?)
            }
            READ => Self::Read(Results(ber::find(content, 0xa1)?)),
            WRITE => {
                let mut outcomes = Vec::new();
                while !members.rest().is_empty() {
                    outcomes.push(match members.optional(FAILURE)? {
                        Some(code) => Err(AccessError(ber::unsigned(code)?)),
                        None => members.required(WRITTEN).map(|_| Ok(()))?,
                    });
                }
                Self::Write(outcomes)
            }
            VARIABLE_ATTRIBUTES => {
                Self::VariableAttributes(Type::decode(ber::find(content, 0xa2)?, 0)?)
            }
            _ => Self::ListAttributes(Variables(ber::find(content, 0xa1)?)),
        }))
    }
}

fn respond(out: &mut Vec<u8>, invoke_id: u32, service: u8, members: impl FnOnce(&mut Vec<u8>)) {
    out.nested(super::tags::RESPONSE, |out| {
        out.integer(INTEGER, invoke_id);
        out.nested(service, members);
    });
}

/// Answers Identify with the vendor, model and revision.
pub fn identify(out: &mut Vec<u8>, invoke_id: u32, fields: [&str; 3]) {
    respond(out, invoke_id, IDENTIFY, |out| {
        (0x80..).zip(fields).for_each(|(tag, field)| out.element(tag, field.as_bytes()));
    });
}

/// Answers GetNameList with as many of `names` as fit a PDU of `limit` octets.
pub fn name_list<'a>(
    out: &mut Vec<u8>,
    invoke_id: u32,
    names: impl IntoIterator<Item = &'a str>,
    limit: usize,
) {
    // Three headers that may grow by two octets each, and moreFollows.
    let end = out.len() + limit.saturating_sub(9);
    let mut names = names.into_iter().peekable();
    respond(out, invoke_id, NAME_LIST, |out| {
        out.nested(0xa0, |out| {
            while let Some(name) = names.next_if(|name| out.len() + 2 + name.len() <= end) {
                out.element(IDENTIFIER, name.as_bytes());
            }
        });
        out.boolean(0x81, names.peek().is_some());
    });
}

/// Answers Read with the values and [`AccessError`]s that `results` appends.
pub fn read(
    out: &mut Vec<u8>,
    invoke_id: u32,
    echo: Option<Access<'_>>,
    results: impl FnOnce(&mut Vec<u8>),
) {
    respond(out, invoke_id, READ, |out| {
        echo.into_iter().for_each(|access| out.nested(0xa0, |out| access.encode(out)));
        out.nested(0xa1, results);
    });
}

/// Answers Write.
pub fn write(out: &mut Vec<u8>, invoke_id: u32, outcomes: &[Outcome<()>]) {
    respond(out, invoke_id, WRITE, |out| {
        for outcome in outcomes {
            match outcome {
                Ok(()) => out.element(WRITTEN, &[]),
                Err(error) => error.encode(out),
            }
        }
    });
}

/// Answers GetVariableAccessAttributes.
pub fn variable_attributes(out: &mut Vec<u8>, invoke_id: u32, of: &Type) {
    respond(out, invoke_id, VARIABLE_ATTRIBUTES, |out| {
        out.boolean(DELETABLE, false);
        out.nested(0xa2, |out| of.encode(out));
    });
}

/// Answers GetNamedVariableListAttributes.
pub fn list_attributes(out: &mut Vec<u8>, invoke_id: u32, members: &[Name<'_>]) {
    respond(out, invoke_id, LIST_ATTRIBUTES, |out| {
        out.boolean(DELETABLE, false);
        out.nested(0xa1, |out| members.iter().for_each(|name| name.encode_as_variable(out)));
    });
}
