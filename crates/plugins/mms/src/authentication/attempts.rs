//! Many a relay locks an account after a few wrong passwords, and then its own SCADA is out too.
//!
//! A server need not say why it ends an association. So any request with a password that is not
//! accepted counts as a refusal, for as long as this process runs.

use std::net::IpAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use triptime_plugin::Secret;

/// What one device has made of one password.
#[derive(Default)]
pub(crate) struct Attempts {
    was_accepted: AtomicBool,
    was_refused: AtomicBool,
    /// Whether a request is out that is to show which.
    is_on_trial: AtomicBool,
}

/// One request with a password. Unless it is accepted before it is dropped, it was refused.
pub(crate) struct Attempt(Option<Arc<Attempts>>);

impl Attempts {
    /// Those that all cells and streams share.
    pub(crate) fn of(device: IpAddr, password: &Secret) -> Arc<Self> {
        static KNOWN: Mutex<Vec<(IpAddr, Secret, Arc<Attempts>)>> = Mutex::new(Vec::new());

        let mut known = KNOWN.lock().expect("no holder panics");
        let found =
            known.iter().find(|(address, tried, _)| (*address, tried) == (device, password));
        found.map(|(.., attempts)| attempts.clone()).unwrap_or_else(|| {
            let attempts = Arc::<Self>::default();
            known.push((device, password.clone(), attempts.clone()));
            attempts
        })
    }

    /// One association goes first, until the password has been accepted.
    pub(crate) fn most_connections(&self) -> Result<usize, String> {
        if self.was_refused.load(Ordering::SeqCst) {
            return Err("the device did not accept the association with this password, so it is not tried again; \
                correct `password_file`, or restart the daemon"
                .into());
        }
        Ok(if self.was_accepted.load(Ordering::SeqCst) { usize::MAX } else { 1 })
    }

    /// `None` if the password must not be sent now.
    pub(crate) fn begin(self: &Arc<Self>) -> Option<Attempt> {
        let may_send = !self.was_refused.load(Ordering::SeqCst)
            && (self.was_accepted.load(Ordering::SeqCst)
                || !self.is_on_trial.swap(true, Ordering::SeqCst));
        may_send.then(|| Attempt(Some(self.clone())))
    }
}

impl Attempt {
    pub(crate) fn accept(mut self) {
        self.0.take().inspect(|attempts| attempts.was_accepted.store(true, Ordering::SeqCst));
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        self.0.take().inspect(|attempts| attempts.was_refused.store(true, Ordering::SeqCst));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_goes_once_until_it_is_accepted_and_never_after_a_refusal() {
        let of = |device: u8, password: &str| {
            Attempts::of([192, 0, 2, device].into(), &password.as_bytes().to_vec().into())
        };
        let first = of(1, "right").begin().unwrap();
        assert!(of(1, "right").begin().is_none() && of(1, "right").most_connections() == Ok(1));
        first.accept();
        assert_eq!(of(1, "right").most_connections(), Ok(usize::MAX));

        drop(of(1, "right").begin());
        assert!(of(1, "right").begin().is_none() && of(1, "right").most_connections().is_err());
        assert_eq!(
            [of(1, "other"), of(2, "right")].map(|attempts| attempts.most_connections()),
            [Ok(1), Ok(1)]
        );
    }
}
