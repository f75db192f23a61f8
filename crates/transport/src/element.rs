use anyhow::Result;
use triptime_measure::Nanos;

use crate::{Evidence, Interest, Key, Params, Site};

/// Something between the publisher and the subscriber: a slow link, a router, a gateway.
///
/// Any transport can cross it, and none knows of it. Cells that agree in the element's keys share
/// a path; each other path has its own namespaces and daemons.
pub trait PathElement: Send + Sync {
    /// Its name in results.
    fn name(&self) -> &'static str;

    /// Its scenario keys. A tunnel's is a [protecting](Key::protecting) one, so that the control
    /// crosses the same hosts in the clear.
    fn keys(&self) -> Vec<Key>;

    /// How many hosts in a row it takes on the path of a cell that sets one of its keys.
    fn hosts(&self, params: &Params) -> usize;

    /// Opens it on host `position` of those, counted from the publisher's side.
    fn open(&self, params: &Params, position: usize, site: &mut Site)
    -> Result<Box<dyn Forwarder>>;
}

/// An open path element. It runs for as long as its path exists, under the rules for an
/// [`Endpoint`](crate::Endpoint), and blocks when idle.
pub trait Forwarder {
    /// Handles what has arrived or fallen due by `now`.
    fn poll(&mut self, now: Nanos) -> Result<()>;

    /// When polling next makes sense.
    fn interest(&self) -> Interest<'_>;

    /// What it has done so far.
    fn evidence(&self) -> Evidence;
}
