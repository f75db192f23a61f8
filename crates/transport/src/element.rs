use std::ops::{Range, RangeInclusive};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use triptime_measure::{Clock, Distribution, Nanos};

use crate::{Evidence, Interest, Key, Params, Site};

/// Something between the publisher and a subscriber: a slow link, a router, a gateway.
///
/// Any transport can cross it, and none knows of it. Cells that agree in the element's keys share
/// a path; each other path has its own namespaces and daemons.
pub trait PathElement: Send + Sync {
    /// Its name in results.
    fn name(&self) -> &'static str;

    /// Its scenario keys. A tunnel's is a [protecting](Key::protecting) one, so that the control
    /// crosses the same hosts in the clear.
    fn keys(&self) -> Vec<Key>;

    /// How many hosts in a row it takes on a path. With none, it is not on it.
    fn hosts(&self, params: &Params) -> usize;

    /// Whether its hosts are IP routers. Their kernel then forwards unicast, and no other frame
    /// crosses them by itself. Otherwise they have no addresses, and pass on frames as they are.
    fn is_router(&self) -> bool {
        false
    }

    /// The least and the most time for which it holds a frame on purpose, one way.
    fn transit(&self, params: &Params) -> RangeInclusive<Nanos> {
        let _ = params;
        Nanos(0)..=Nanos(0)
    }

    /// Opens it on host `position` of those, counted from the publisher's side.
    fn open(&self, params: &Params, position: usize, site: &mut Site)
    -> Result<Box<dyn Forwarder>>;
}

/// An open path element. It runs for as long as its path exists, under the rules for an
/// [`Endpoint`](crate::Endpoint), and sleeps when idle.
pub trait Forwarder {
    /// Begins a block's counts. Whatever it does by chance follows `seed`. Without one, as in a
    /// proof and between blocks, it leaves nothing to chance.
    fn begin(&mut self, seed: Option<u64>) -> Result<()>;

    /// Takes one step. Returns whether there was anything to do.
    fn poll(&mut self, clock: &dyn Clock) -> Result<bool>;

    /// When polling next makes sense.
    fn interest(&self) -> Interest<'_>;

    /// Ends a block whose timed messages were due within `timed`. With `discard`, it forgets the
    /// frames that it still holds, which would otherwise arrive in another cell's block.
    fn end(&mut self, timed: Range<Nanos>, discard: bool) -> Result<Passage>;
}

/// What a path element did to a block's frames.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Passage {
    /// Frames that it dropped as the thing that it stands for would, priming aside.
    pub drops: u64,
    /// Frames for which its own sockets or memory had no room.
    pub own_drops: u64,
    /// What its line was offered during the timed messages, as a share of what it can carry.
    pub line_load: f64,
    /// If it holds frames back: by how much it overshot.
    pub lateness: Option<Distribution>,
    /// Its own counts, priming included. `last_error` explains why nothing arrives.
    pub evidence: Evidence,
}
