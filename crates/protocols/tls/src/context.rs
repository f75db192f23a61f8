use std::sync::Arc;

use triptime_pki::Trust;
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
        Ok(Session::new(self.factory.session()?, self.role, self.trust.clone()))
    }

    /// Which peers it accepts.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// The keys of its sessions so far, if it logs them.
    pub fn key_log(&self) -> Option<Secret> {
        Some(self.key_log.as_ref()?.0.lock().expect("no holder panics").as_bytes().to_vec().into())
    }
}
