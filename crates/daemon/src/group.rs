//! A cell's group keys, on the publisher's daemon.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use triptime_transport::{GroupKey, KeySource, Secrets};
use zeroize::Zeroizing;

/// Keys are handed out this long before they are needed: several of a block's longest pauses.
const AHEAD: Duration = Duration::from_secs(1);

pub(crate) struct Group {
    source: Box<dyn KeySource>,
    /// A line for each key, if they are to be exported.
    log: Option<Zeroizing<String>>,
}

impl Group {
    pub(crate) fn new(source: Box<dyn KeySource>, export: bool) -> Self {
        Self { source, log: export.then(Zeroizing::default) }
    }

    /// The keys to hand out now.
    pub(crate) fn due(&mut self) -> Result<Vec<GroupKey>> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?;
        let keys = self.source.keys(now, now + AHEAD)?;
        if let Some(log) = &mut self.log {
            for key in &keys {
                writeln!(log, "{} {}", key.id, *Zeroizing::new(hex::encode(key.expose())))?;
            }
        }
        Ok(keys)
    }

    pub(crate) fn exported(&self) -> Secrets {
        self.log
            .iter()
            .map(|log| ("group-keys.txt".into(), log.as_bytes().to_vec().into()))
            .collect()
    }
}
