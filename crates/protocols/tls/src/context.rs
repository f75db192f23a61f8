use std::sync::Arc;

use triptime_pki::{Trust, load};
use triptime_settings::{Credentials, Secret};

use crate::credentials::Material;
use crate::factory::{Factory, KeyLog};
use crate::role::Role;
use crate::{Policy, Result, Session, SessionError, with_openssl, with_rustls};

/// What all of one end's connections share.
pub struct Context {
    factory: Box<dyn Factory>,
    role: Role,
    trust: Arc<Trust>,
    key_log: Option<Arc<KeyLog>>,
}

/// Replaces a context's CRLs from any thread.
pub struct CrlLoader(Arc<Trust>);

impl CrlLoader {
    /// Takes a file in PEM or DER. After an error, the old CRLs still hold.
    pub fn load(&self, file: &[u8]) -> Result<()> {
        Ok(self.0.load_crls(&load::crls(file)?)?)
    }
}

impl Context {
    /// Parses the keys and sets the library up, off the measured path.
    pub fn new(
        policy: &Policy,
        role: Role,
        credentials: &Credentials,
        log_keys: bool,
    ) -> Result<Self> {
        let (material, key_log) =
            (Material::new(policy, role, credentials)?, log_keys.then(Arc::default));
        let set_up = if policy.rustls { with_rustls::factory } else { with_openssl::factory };
        Ok(Self {
            factory: set_up(policy, role, &material, key_log.clone())?,
            role,
            trust: material.trust,
            key_log,
        })
    }

    /// A session for a new connection.
    pub fn session(&self) -> Result<Session, SessionError> {
        self.session_of(0)
    }

    /// A session for a new connection of the client with this number. Each client resumes its own.
    pub fn session_of(&self, client: u32) -> Result<Session, SessionError> {
        Ok(Session::new(self.factory.session(client)?, self.role, self.trust.clone()))
    }

    /// Which peers it accepts.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// What replaces its CRLs.
    pub fn crl_loader(&self) -> CrlLoader {
        CrlLoader(self.trust.clone())
    }

    /// The keys of its sessions so far, if it logs them.
    pub fn key_log(&self) -> Option<Secret> {
        Some(self.key_log.as_ref()?.0.lock().expect("no holder panics").as_bytes().to_vec().into())
    }
}
