//! The way from a member's thread to the thread of the end or the box that uses its keys.

use std::sync::Arc;

use tokio::sync::watch;
use triptime_plugin::{Error, GroupKey, KeyHolder, Result};
use triptime_sys::clock::SystemClock;

use crate::ring::{KeyInlet, KeyNews, Signals};

/// What a member has got for its holder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Membership {
    Pending,
    HasKey,
    /// It has no key, for this reason.
    Disappointed(String),
}

pub(crate) struct KeyLine {
    pub(crate) inlet: KeyInlet,
    /// The holder's.
    pub(crate) clock: SystemClock,
    pub(crate) signals: Arc<Signals>,
    pub(crate) membership: watch::Sender<Membership>,
}

impl KeyLine {
    fn tell(&self, news: KeyNews, membership: Membership) -> Result<()> {
        self.inlet.push(news).map_err(|why| Error::Broken(why.to_string()))?;
        self.clock.wake()?;
        self.membership.send_replace(membership);
        Ok(())
    }
}

impl KeyHolder for KeyLine {
    fn install(&self, key: GroupKey) -> Result<()> {
        self.tell(KeyNews::Key(key), Membership::HasKey)
    }

    fn forget_keys(&self) -> Result<()> {
        self.tell(KeyNews::ForgetAll, Membership::Pending)
    }

    fn disappoint(&self, why: String) {
        if *self.membership.borrow() != Membership::HasKey {
            self.membership.send_replace(Membership::Disappointed(why));
        }
    }

    fn has_asked_for_key(&self) -> bool {
        self.signals.take_plea()
    }
}
