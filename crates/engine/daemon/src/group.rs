//! A cell's group keys, on the publisher's daemon.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use triptime_plugin::{GroupKey, KeySource, Secrets};
use zeroize::Zeroizing;

use crate::Result;

/// Keys are handed out this long before they are needed. A key can wait for three of a block's longest
/// pauses until a visit carries it, and a daemon with a soak's many streams takes longer for each.
const AHEAD: Duration = Duration::from_secs(3);

pub(crate) struct Group {
    /// `None` if its key never changes.
    source: Option<Box<dyn KeySource>>,
    /// A line for each key, if they are to be exported.
    log: Option<Zeroizing<String>>,
}

impl Group {
    pub(crate) fn new(source: Option<Box<dyn KeySource>>, export: bool) -> Self {
        Self { log: (export && source.is_some()).then(Zeroizing::default), source }
    }

    pub(crate) fn has_changing_keys(&self) -> bool {
        self.source.is_some()
    }

    /// The keys to hand out now.
    pub(crate) fn due(&mut self) -> Result<Vec<GroupKey>> {
        let Some(source) = &mut self.source else { return Ok(Vec::new()) };
        let now = SystemTime::UNIX_EPOCH.elapsed()?;
        let keys = source.keys(now, now + AHEAD)?;
        if let Some(log) = &mut self.log {
            for key in &keys {
                writeln!(log, "{} {}", key.id, *Zeroizing::new(hex::encode(key.expose())))
                    .map_err(triptime_plugin::Error::from)?;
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
