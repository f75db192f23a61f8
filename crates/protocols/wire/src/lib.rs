//! IEC 61850 and IEC 62351 wire formats, without I/O or cryptography.
//!
//! Decoders borrow from the frame, never allocate and never panic: bad input is an [`Error`].
//! Encoders append to a `Vec`, and allocate only if it lacks the capacity.

pub mod ber;
pub mod data;
pub mod envelope;
pub mod extension;
pub mod goose;
pub mod iso;
pub mod mms;
pub mod routed;
pub mod sv;
pub mod time;

/// Why octets could not be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The input ends before the length it announces.
    #[error("truncated")]
    Truncated,
    /// A BER length is indefinite or wider than four octets.
    #[error("unsupported BER length form")]
    LengthForm,
    /// A required member is absent, or another stands in its place.
    #[error("expected tag {0:#04x}")]
    Missing(u8),
    /// A tag that has no meaning here.
    #[error("unexpected tag {0:#04x}")]
    Unexpected(u8),
    /// The named field holds something it cannot hold.
    #[error("invalid {0}")]
    Invalid(&'static str),
    /// Structures nest deeper than [`data::MAX_DEPTH`].
    #[error("data nested too deeply")]
    TooDeep,
}

/// The result of decoding.
pub type Result<T> = std::result::Result<T, Error>;
