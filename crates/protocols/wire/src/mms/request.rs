use super::service::{
    IDENTIFY_REQUEST, LIST_ATTRIBUTES, NAME_LIST, READ, VARIABLE_ATTRIBUTES, WRITE,
};
use super::{Access, INTEGER, Name, text};
use crate::Result;
use crate::ber::{self, Reader, Writer};

/// A kind of named object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Class(pub u8);

impl Class {
    /// Data attributes, and every structure above them.
    pub const VARIABLE: Self = Self(0);
    /// Data sets.
    pub const LIST: Self = Self(2);
    /// Logical devices.
    pub const DOMAIN: Self = Self(9);
}

/// A confirmed request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request<'a> {
    /// Identify.
    Identify,
    /// GetNameList.
    NameList {
        /// Which objects.
        class: Class,
        /// In which logical device; empty for the server itself.
        domain: &'a str,
        /// The last name of the previous page.
        after: Option<&'a str>,
    },
    /// Read.
    Read {
        /// What to read.
        access: Access<'a>,
        /// Whether the response must repeat that.
        echo: bool,
    },
    /// Write, with the encoded values.
    Write(Access<'a>, &'a [u8]),
    /// GetVariableAccessAttributes.
    VariableAttributes(Name<'a>),
    /// GetNamedVariableListAttributes.
    ListAttributes(Name<'a>),
}

impl<'a> Request<'a> {
    /// Decodes the service of a [`Pdu::Request`](super::Pdu). `None` is one that we lack.
    pub fn decode(service: &'a [u8]) -> Result<Option<Self>> {
        // Looked at before its length is, because services above 30 have longer tags.
        let known =
            [IDENTIFY_REQUEST, NAME_LIST, READ, WRITE, VARIABLE_ATTRIBUTES, LIST_ATTRIBUTES];
        if service.first().is_some_and(|tag| !known.contains(tag)) {
            return Ok(None);
        }
        let (tag, content) = Reader::new(service).any()?;
        let mut members = Reader::new(content);
        Ok(Some(match tag {
            NAME_LIST => Self::NameList {
                class: Class(ber::unsigned(ber::find(members.required(0xa0)?, 0x80)?)?),
                domain: text(Reader::new(members.required(0xa1)?).any()?.1)?,
                after: members.optional(0x82)?.map(text).transpose()?,
            },
            READ => Self::Read {
                echo: members.optional(0x80)?.map_or(Ok(false), ber::boolean)?,
                access: Access::decode(&mut Reader::new(members.required(0xa1)?))?,
            },
            WRITE => Self::Write(Access::decode(&mut members)?, members.required(0xa0)?),
            VARIABLE_ATTRIBUTES => Self::VariableAttributes(Name::decode(members.required(0xa0)?)?),
            LIST_ATTRIBUTES => Self::ListAttributes(Name::decode(content)?),
            _ => Self::Identify,
        }))
    }

    /// Appends a whole PDU.
    pub fn encode(&self, out: &mut Vec<u8>, invoke_id: u32) {
        out.nested(super::tags::REQUEST, |out| {
            out.integer(INTEGER, invoke_id);
            self.encode_service(out);
        });
    }

    fn encode_service(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Identify => out.element(IDENTIFY_REQUEST, &[]),
            Self::NameList { class, domain, after } => out.nested(NAME_LIST, |out| {
                out.nested(0xa0, |out| out.integer(0x80, class.0));
                out.nested(0xa1, |out| {
                    out.element(if domain.is_empty() { 0x80 } else { 0x81 }, domain.as_bytes())
                });
                after.into_iter().for_each(|name| out.element(0x82, name.as_bytes()));
            }),
            Self::Read { access, echo } => out.nested(READ, |out| {
                if echo {
                    out.boolean(0x80, true);
                }
                out.nested(0xa1, |out| access.encode(out));
            }),
            Self::Write(access, values) => out.nested(WRITE, |out| {
                access.encode(out);
                out.element(0xa0, values);
            }),
            Self::VariableAttributes(name) => {
                out.nested(VARIABLE_ATTRIBUTES, |out| out.nested(0xa0, |out| name.encode(out)));
            }
            Self::ListAttributes(name) => out.nested(LIST_ATTRIBUTES, |out| name.encode(out)),
        }
    }
}
