//! The tags of the PDUs that hold a service.

pub(super) const REQUEST: u8 = 0xa0;

pub(super) const RESPONSE: u8 = 0xa1;

pub(super) const UNCONFIRMED: u8 = 0xa3;
