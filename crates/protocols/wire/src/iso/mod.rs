//! The layers between TCP and MMS, as far as IEC 61850-8-1 uses them.

pub mod acse;
pub mod cotp;
pub mod presentation;
pub mod session;

/// A server's address above TCP, as an SCL file gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "they are the P types of those names")]
pub struct Called {
    pub tsel: Vec<u8>,
    pub ssel: Vec<u8>,
    pub psel: Vec<u8>,
    /// At least two arcs.
    pub ap_title: Vec<u32>,
    pub ae_qualifier: u16,
}

/// What configuration tools propose.
impl Default for Called {
    fn default() -> Self {
        Self {
            tsel: vec![0, 1],
            ssel: vec![0, 1],
            psel: vec![0, 0, 0, 1],
            ap_title: vec![1, 1, 1, 999, 1],
            ae_qualifier: 12,
        }
    }
}
