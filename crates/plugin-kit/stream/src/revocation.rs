//! New CRLs for an end that is running.

use std::sync::Arc;

use triptime_plugin::{Error, Renewal, Result};
use triptime_tls::{CRL_FILE, Context, CrlLoader};

/// Each association is judged again before its next message.
struct Revocation(CrlLoader);

pub(crate) fn renewal(tls: &Context) -> Arc<dyn Renewal> {
    Arc::new(Revocation(tls.crl_loader()))
}

impl Renewal for Revocation {
    fn take(&self, key: &str, content: &[u8]) -> Result<()> {
        if key != CRL_FILE.name {
            return Err(Error::Unsupported(format!("`{key}` cannot change during a run")));
        }
        Ok(self.0.load(content)?)
    }
}
