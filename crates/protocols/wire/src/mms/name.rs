use super::{IDENTIFIER, SEQUENCE, text};
use crate::ber::{Reader, Writer};
use crate::{Error, Result};

const IN_SERVER: u8 = 0x80;
const IN_DOMAIN: u8 = 0xa1;
const IN_ASSOCIATION: u8 = 0x82;
const BY_NAME: u8 = 0xa0;
const VARIABLES: u8 = 0xa0;
const NAMED_LIST: u8 = 0xa1;

/// The name of a variable or a data set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Name<'a> {
    /// Its logical device; empty if it belongs to the server or the association.
    pub domain: &'a str,
    /// Such as `LLN0$ST$Health$stVal`.
    pub item: &'a str,
}

impl<'a> Name<'a> {
    pub(super) fn decode(octets: &'a [u8]) -> Result<Self> {
        match Reader::new(octets).any()? {
            (IN_SERVER | IN_ASSOCIATION, item) => Ok(Self { domain: "", item: text(item)? }),
            (IN_DOMAIN, parts) => {
                let mut parts = Reader::new(parts);
                Ok(Self {
                    domain: text(parts.required(IDENTIFIER)?)?,
                    item: text(parts.required(IDENTIFIER)?)?,
                })
            }
            (tag, _) => Err(Error::Unexpected(tag)),
        }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        if self.domain.is_empty() {
            return out.element(IN_SERVER, self.item.as_bytes());
        }
        out.nested(IN_DOMAIN, |out| {
            out.element(IDENTIFIER, self.domain.as_bytes());
            out.element(IDENTIFIER, self.item.as_bytes());
        });
    }

    /// Appends it as one member of [`Variables`].
    pub fn encode_as_variable(&self, out: &mut Vec<u8>) {
        out.nested(SEQUENCE, |out| out.nested(BY_NAME, |out| self.encode(out)));
    }
}

/// An encoded list of variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variables<'a>(pub &'a [u8]);

impl<'a> Iterator for Variables<'a> {
    /// `None` for a variable given by address, or for a part of one.
    type Item = Result<Option<Name<'a>>>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut list = Reader::new(std::mem::take(&mut self.0));
        (!list.rest().is_empty()).then(|| {
            let mut variable = Reader::new(list.required(SEQUENCE)?);
            self.0 = list.rest();
            let name = variable.optional(BY_NAME)?.filter(|_| variable.rest().is_empty());
            name.map(Name::decode).transpose()
        })
    }
}

/// What a Read, a Write or a report is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access<'a> {
    /// These variables.
    Variables(Variables<'a>),
    /// The members of this data set.
    List(Name<'a>),
}

impl<'a> Access<'a> {
    pub(super) fn decode(reader: &mut Reader<'a>) -> Result<Self> {
        match reader.any()? {
            (VARIABLES, list) => Ok(Self::Variables(Variables(list))),
            (NAMED_LIST, name) => Name::decode(name).map(Self::List),
            (tag, _) => Err(Error::Unexpected(tag)),
        }
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Variables(list) => out.element(VARIABLES, list.0),
            Self::List(name) => out.nested(NAMED_LIST, |out| name.encode(out)),
        }
    }
}
