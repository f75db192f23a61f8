//! The layers between TCP and MMS, as far as IEC 61850-8-1 uses them.

pub mod acse;
pub mod cotp;
pub mod presentation;
pub mod session;
