//! MMS (ISO 9506-2): the services that an IEC 61850 client needs to browse a server, read and
//! write it, and take its reports.

mod name;
mod pdu;
pub mod report;
mod request;
pub mod response;
mod tags;
mod types;

pub use name::{Access, Name, Variables};
pub use pdu::{Initiate, Pdu, Reject, ServiceError};
pub use request::{Class, Request};
pub use response::{AccessError, Response};
pub use types::Type;

const SEQUENCE: u8 = 0x30;
const INTEGER: u8 = 0x02;
const IDENTIFIER: u8 = 0x1a;

/// A service has the same tag in its request and its response. Identify's request is primitive.
mod service {
    pub(super) const NAME_LIST: u8 = 0xa1;
    pub(super) const IDENTIFY: u8 = 0xa2;
    pub(super) const IDENTIFY_REQUEST: u8 = 0x82;
    pub(super) const READ: u8 = 0xa4;
    pub(super) const WRITE: u8 = 0xa5;
    pub(super) const VARIABLE_ATTRIBUTES: u8 = 0xa6;
    pub(super) const LIST_ATTRIBUTES: u8 = 0xac;
}

fn text(octets: &[u8]) -> crate::Result<&str> {
    str::from_utf8(octets).map_err(|_| crate::Error::Invalid("name"))
}
