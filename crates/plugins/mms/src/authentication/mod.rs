//! Authentication of an association (ACSE), by a password or by a certificate.
//!
//! | Module | Job |
//! |---|---|
//! | `keys` | The scenario keys, and the credentials that follow from them |
//! | `signing` | The signed time of IEC 62351-4 |
//! | `attempts` | Keeps a device from being sent a password that it has refused |

mod attempts;
pub(crate) mod keys;
mod signing;

use triptime_measure::Refusal;
use triptime_plugin::Secret;
use triptime_stream::Fault;
use triptime_wire::iso::acse::Authentication;

pub(crate) use self::attempts::{Attempt, Attempts};
pub use self::signing::Signing;

/// What one end proves itself with, and what it asks of the other.
#[derive(Default)]
pub enum Authenticator {
    /// Nothing. Whatever the peer sends is not looked at.
    #[default]
    None,
    /// The client sends it, and the server compares it.
    Password(Secret),
    /// Each side signs the time.
    Certificate(Box<Signing>),
}

impl Authenticator {
    /// Hands `send` what a client's request is to carry.
    pub(crate) fn request(
        &self,
        send: impl FnOnce(Option<Authentication<'_>>),
    ) -> Result<(), Fault> {
        match self {
            Self::None => send(None),
            Self::Password(password) => send(Some(Authentication::Password(password.expose()))),
            Self::Certificate(signing) => signing.sign(|proof| send(Some(proof)))?,
        }
        Ok(())
    }

    /// Judges an association request, and hands `send` what the server's response is to carry.
    pub(crate) fn respond(
        &self,
        request: &[u8],
        send: impl FnOnce(Option<Authentication<'_>>),
    ) -> Result<(), Fault> {
        match self {
            Self::None => send(None),
            Self::Password(password) => {
                let Some(Authentication::Password(sent)) = offered(request)? else {
                    return Err(untrusted("the client sent no password"));
                };
                let expected = password.expose();
                if sent.len() != expected.len() || !openssl::memcmp::eq(sent, expected) {
                    return Err(untrusted("the client's password is wrong"));
                }
                send(None);
            }
            Self::Certificate(signing) => {
                signing.verify(offered(request)?)?;
                signing.sign(|proof| send(Some(proof)))?;
            }
        }
        Ok(())
    }

    /// Judges the response that has accepted a client.
    pub(crate) fn confirm(&self, response: &[u8]) -> Result<(), Fault> {
        match self {
            Self::None | Self::Password(_) => Ok(()),
            Self::Certificate(signing) => signing.verify(offered(response)?),
        }
    }
}

fn offered(apdu: &[u8]) -> Result<Option<Authentication<'_>>, Fault> {
    Authentication::decode(apdu)
        .map_err(|why| untrusted(format!("the peer's authentication cannot be read: {why}")))
}

fn untrusted(why: impl Into<String>) -> Fault {
    Fault::new(Refusal::Untrusted, why)
}
