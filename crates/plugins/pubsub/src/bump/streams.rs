//! A bump's memory of GOOSE streams, and the way back for a device that restarts with its clock set back.
//!
//! To the far bump, such a device's frames look like a replay. Only the near bump can tell the two
//! apart, since it has them from the device's own cable. It then begins a new *epoch*: it raises the
//! TimeofCurrentKey of what it sends, which the MAC covers. The far bump lets a silent stream begin
//! again only in a later epoch, and from then on refuses the earlier ones. So no recorded frame is
//! accepted twice.

use std::collections::HashMap;
use std::hash::BuildHasher;

use triptime_measure::{Clock, Nanos, Refusal};
use triptime_wire::envelope::AppId;
use triptime_wire::goose::Fields;

use crate::goose::ReplayGuard;

/// On the secured side, only a holder of the key can add one.
const MOST_STREAMS: usize = 4096;
/// A legacy device's clock may be anywhere.
const ANY_SKEW: Nanos = Nanos::seconds(200 * 365 * 86_400);

/// The streams that come to one side of a bump.
pub(super) struct Streams {
    /// By a hash of each one's APPID and reference. Its addresses are not authentic.
    known: HashMap<u64, KnownStream>,
}

struct KnownStream {
    guard: ReplayGuard,
    /// The latest epoch in which a frame was accepted.
    epoch: u32,
    /// The epoch in which it last began again.
    restarted_in: u32,
}

impl KnownStream {
    /// Whether a refused frame may be from a device that has restarted: its counters have gone back,
    /// and what it said before has expired.
    fn may_have_restarted(&self, refusal: Refusal, clock: &dyn Clock) -> bool {
        matches!(refusal, Refusal::Stale | Refusal::Reordered) && !self.guard.is_alive(clock.now())
    }

    fn judge(&mut self, fields: &Fields<'_>, clock: &dyn Clock) -> Result<(), Refusal> {
        self.guard.judge(fields, clock.now(), clock.wall()).map(drop)
    }

    /// It happens once for each restart of a device, so the log line delays next to no frame.
    fn begin_again(&mut self, fields: &Fields<'_>, clock: &dyn Clock) -> Result<(), Refusal> {
        let stream = String::from_utf8_lossy(fields.gocb_ref);
        tracing::warn!(%stream, "a device has restarted with its clock set back; its stream begins again");
        self.guard = ReplayGuard::new(ANY_SKEW);
        self.judge(fields, clock)
    }
}

impl Streams {
    pub(super) fn new() -> Self {
        Self { known: HashMap::with_capacity(MOST_STREAMS) }
    }

    pub(super) fn forget(&mut self) {
        self.known.clear();
    }

    /// At the near bump: follows a device's own frame, and returns whether it needs a new epoch.
    pub(super) fn has_restarted(
        &mut self,
        appid: AppId,
        fields: &Fields<'_>,
        clock: &dyn Clock,
    ) -> bool {
        let Some(stream) = self.find(appid, fields) else { return false };
        stream.judge(fields, clock).is_err_and(|refusal| {
            stream.may_have_restarted(refusal, clock) && stream.begin_again(fields, clock).is_ok()
        })
    }

    /// At the far bump: judges an authentic frame of this epoch.
    pub(super) fn admit(
        &mut self,
        appid: AppId,
        fields: &Fields<'_>,
        epoch: u32,
        clock: &dyn Clock,
    ) -> Result<(), Refusal> {
        let stream = self.find(appid, fields).ok_or(Refusal::Mismatch)?;
        if epoch < stream.restarted_in {
            return Err(Refusal::Stale);
        }
        match stream.judge(fields, clock) {
            Err(refusal) if epoch > stream.epoch && stream.may_have_restarted(refusal, clock) => {
                stream.restarted_in = epoch;
                stream.begin_again(fields, clock)?;
            }
            judged => judged?,
        }
        stream.epoch = stream.epoch.max(epoch);
        Ok(())
    }

    /// `None` if there is no room for another.
    fn find(&mut self, appid: AppId, fields: &Fields<'_>) -> Option<&mut KnownStream> {
        let key = self.known.hasher().hash_one((appid.0, fields.gocb_ref, fields.simulation));
        let has_room = self.known.len() < MOST_STREAMS || self.known.contains_key(&key);
        let new = || KnownStream { guard: ReplayGuard::new(ANY_SKEW), epoch: 0, restarted_in: 0 };
        has_room.then(|| self.known.entry(key).or_insert_with(new))
    }
}
