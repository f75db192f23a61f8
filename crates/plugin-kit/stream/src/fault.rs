//! Why a connection ends.

use triptime_measure::Refusal;
use triptime_tls::{Cause, SessionError};

/// Why a connection cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Fault {
    /// How the ledger counts it.
    pub cause: Refusal,
    /// The fault, in words.
    pub text: String,
}

impl Fault {
    /// A fault with this cause.
    pub fn new(cause: Refusal, text: impl Into<String>) -> Self {
        Self { cause, text: text.into() }
    }
}

impl From<SessionError> for Fault {
    fn from(SessionError { cause, text }: SessionError) -> Self {
        let cause = match cause {
            Cause::BadTag => Refusal::BadTag,
            Cause::Untrusted => Refusal::Untrusted,
            Cause::Broken => Refusal::Broken,
        };
        Self { cause, text }
    }
}
