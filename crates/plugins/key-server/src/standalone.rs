//! A key server for a real network.

use std::net::IpAddr;
use std::path::PathBuf;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use triptime_gdoi::{Credentials, Server, ServerEvent};
use triptime_measure::{Clock, Instant, Nanos, Stopwatch};
use triptime_membership::Serving;
use triptime_pki::load;
use triptime_plugin::{Error, Result};
use triptime_sys::clock;
use triptime_sys::udp::Udp;

use crate::Config;

/// The CRL is read again this often. Trouble is logged no more often, whoever causes it.
const CHORES_EVERY: Nanos = Nanos::seconds(1);

/// A key server that runs until it is stopped.
pub struct Standalone {
    serving: Serving,
    credentials: Arc<Credentials>,
    crl: Option<WatchedCrl>,
    next_chores: Instant,
    trouble: Option<String>,
}

struct WatchedCrl {
    path: PathBuf,
    /// The file's content when it was last loaded.
    content: Vec<u8>,
}

impl WatchedCrl {
    /// Returns whether the file has changed. One that cannot be used leaves the last one in force.
    fn load_into(&mut self, credentials: &Credentials) -> Result<bool> {
        let mut load = || {
            let content = triptime_files::read(&self.path)?;
            let has_changed = content != self.content || content.is_empty();
            if has_changed {
                credentials.load_crls(&load::crls(&content)?)?;
                self.content = content;
            }
            Ok::<_, Error>(has_changed)
        };
        load().map_err(Error::during(format!("cannot use {}", self.path.display())))
    }
}

impl Standalone {
    /// Reads its files, and listens on `interface`. It answers only the addresses that it `may_answer`.
    pub fn open<Allowed: DeserializeOwned>(
        config: &Config<Allowed>,
        interface: &str,
        may_answer: impl Fn(IpAddr) -> bool + 'static,
    ) -> Result<Self> {
        let now = clock::monotonic();
        let settings = config.settings(now)?;
        let (credentials, address) = (settings.credentials.clone(), settings.address);
        let mut crl = config.crl_file().map(|path| WatchedCrl { path, content: Vec::new() });
        crl.as_mut().map(|crl| crl.load_into(&credentials)).transpose()?;
        let socket = Udp::bind(interface, address)
            .map_err(Error::during(format!("cannot listen on {address}")))?;
        let serving = Serving::new(Server::new(settings, now)?, socket.into(), may_answer);
        Ok(Self { serving, credentials, crl, next_chores: now, trouble: None })
    }

    /// Does one piece of work, or waits for one for up to a second.
    pub fn turn(&mut self, clock: &dyn Clock) -> Result<()> {
        let now = clock.now();
        if now >= self.next_chores {
            self.next_chores = now + CHORES_EVERY;
            self.do_chores();
        }
        match self.serving.step(&mut Stopwatch::polling(clock, now), log) {
            Ok(true) => {}
            Ok(false) => {
                let interest = self.serving.interest();
                let until =
                    interest.timer.map_or(self.next_chores, |timer| timer.min(self.next_chores));
                clock.wait(until, interest.readable)?;
            }
            // Such as more answers than `allow.rate`. The member asks again.
            Err(why) => self.trouble = Some(format!("an answer was dropped: {why}")),
        }
        Ok(())
    }

    fn do_chores(&mut self) {
        match self.crl.as_mut().map(|crl| crl.load_into(&self.credentials)) {
            Some(Ok(true)) => tracing::info!("read a new CRL"),
            Some(Err(why)) => tracing::warn!(cause = %why, "the last CRL stays in force"),
            Some(Ok(false)) | None => {}
        }
        self.serving.refusal.take().inspect(|cause| tracing::warn!(cause, "refused a member"));
        self.trouble.take().inspect(|cause| tracing::warn!(cause, "cannot send"));
    }
}

fn log(event: ServerEvent) {
    match event {
        ServerEvent::Pulled(place, member) => {
            tracing::info!(group = place + 1, member, "gave out keys")
        }
        ServerEvent::KeyChanged(place, key_id) => {
            tracing::info!(group = place + 1, key_id, "changed keys")
        }
        ServerEvent::Associated | ServerEvent::PushAcknowledged(..) => {}
    }
}
