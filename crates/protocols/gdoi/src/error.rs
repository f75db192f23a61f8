use std::fmt;

/// Why a datagram was dropped, or a member or a server could not be made.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It does not decode.
    #[error("a message is malformed: {0}")]
    Malformed(&'static str),
    /// It belongs to no exchange that is under way.
    #[error("a message belongs to no exchange that is under way")]
    Unexpected,
    /// Its hash or its signature is wrong.
    #[error("{0} does not verify")]
    NotAuthentic(&'static str),
    /// It is a push whose sequence number has not risen.
    #[error("a push was replayed")]
    Replayed,
    /// The other side's certificate is missing or is not accepted.
    #[error("{0}")]
    Untrusted(String),
    /// The two sides have no algorithms in common.
    #[error("{0}")]
    NoAgreement(&'static str),
    /// The server has no such group, or the member has no right to it.
    #[error("{0}")]
    NoRight(String),
    /// The server has refused the member.
    #[error("the key server refused it: {0}")]
    Refused(Notification),
    /// The server has as many exchanges under way as it allows.
    #[error("too many exchanges are half open")]
    Crowded,
    /// A setting cannot be used.
    #[error("{0}")]
    BadSetting(String),
    /// A certificate or a CRL cannot be used.
    #[error(transparent)]
    Pki(#[from] triptime_pki::Error),
    /// OpenSSL failed.
    #[error("OpenSSL failed: {0}")]
    OpenSsl(#[from] openssl::error::ErrorStack),
    /// An HMAC could not be computed.
    #[error(transparent)]
    Hmac(#[from] triptime_crypto::Error),
}

/// A value, or an [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// What a server tells a member that it refuses for this reason.
    pub(crate) fn notification(&self) -> Option<Notification> {
        match self {
            Self::NoAgreement(_) => Some(Notification::NO_PROPOSAL_CHOSEN),
            Self::NoRight(_) => Some(Notification::INVALID_ID_INFORMATION),
            Self::Untrusted(_) => Some(Notification::AUTHENTICATION_FAILED),
            _ => None,
        }
    }
}

/// The type of a notify payload (RFC 2408, 3.14.1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Notification(pub u16);

impl Notification {
    /// The server takes none of the proposed algorithms.
    pub const NO_PROPOSAL_CHOSEN: Self = Self(14);
    /// The member may not have the group that it asked for.
    pub const INVALID_ID_INFORMATION: Self = Self(18);
    /// The member's certificate or signature is not accepted.
    pub const AUTHENTICATION_FAILED: Self = Self(24);

    /// Whether it reports an error, and not just a status.
    pub(crate) fn is_error(self) -> bool {
        self.0 < 16_384
    }
}

impl fmt::Display for Notification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::NO_PROPOSAL_CHOSEN => {
                f.write_str("it does not take this Diffie-Hellman group or this kind of key")
            }
            Self::INVALID_ID_INFORMATION => {
                f.write_str("it has no such group, or this member is not listed for it")
            }
            Self::AUTHENTICATION_FAILED => f.write_str("it does not accept the certificate"),
            Self(code) => write!(f, "it sent notification {code}"),
        }
    }
}
