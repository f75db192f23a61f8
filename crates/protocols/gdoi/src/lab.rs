//! Certificates that last for one run.

use std::sync::Arc;

use triptime_pki::{Identity, KeyKind, Profile, cache};

use crate::{Credentials, Error, Result};

/// An authority for a key server and its members. Their keys are all of its own kind.
pub struct LabAuthority {
    /// Its own certificate and key.
    pub identity: Identity,
    kind: KeyKind,
}

impl LabAuthority {
    /// The common name of the key server.
    pub const SERVER: &str = "key-server";
    /// The common name of every member.
    pub const MEMBER: &str = "member";

    /// Makes one.
    pub fn new(kind: KeyKind) -> Result<Self> {
        Ok(Self {
            identity: Identity::self_signed(&profile("ca")?, cache::key(kind, "ca")?)?,
            kind,
        })
    }

    /// Issues a certificate with this common name.
    pub fn issue(&self, name: &str) -> Result<Identity> {
        let role = if name == Self::SERVER { "server" } else { "client" };
        Ok(self.identity.issue(&profile(role)?.named(name), cache::key(self.kind, role)?)?)
    }

    /// Issues one, for a side that trusts this authority alone.
    pub fn credentials(&self, name: &str) -> Result<Arc<Credentials>> {
        Ok(Credentials::new(self.issue(name)?, vec![self.identity.certificate.clone()])?.into())
    }
}

fn profile(name: &str) -> Result<Profile> {
    Profile::bundled(name).ok_or_else(|| Error::BadSetting(format!("there is no profile {name}")))
}
