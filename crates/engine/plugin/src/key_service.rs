//! A key server and its members, for a cell whose ends fetch their group keys over the network.
//!
//! Each is a [`Forwarder`](crate::Forwarder) on a measured thread of its own. So key work stays off
//! the ends' threads, and is never taken for a stall of the host.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use triptime_measure::Nanos;

use crate::{GroupKey, Params, Result, Role, Scheme};

/// What a transport says of a cell's key server.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyServicePlan {
    /// The address of a server that runs already. Without one, the throwaway lab gets a server.
    pub address: Option<IpAddr>,
    /// The path elements' keys for the way from the lab's server to its members.
    pub link: Params,
    /// A member's cryptography when it registers.
    pub scheme: Scheme,
    /// An outage of the server that is no longer than this costs no message, if registering takes no time.
    pub rides_out: Nanos,
    /// For at least this long into an outage, subscribers accept the last key that they have.
    pub accepted_for: Nanos,
}

/// What a job does for a cell's keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum KeyRole {
    /// It makes them.
    Server,
    /// It fetches them for this end.
    Member(Role),
}

/// The end or the box for which a member fetches keys. It runs on another thread.
pub trait KeyHolder: Send {
    /// Gives it a key, which may be ahead of its time.
    fn install(&self, key: GroupKey) -> Result<()>;

    /// Takes all its keys away.
    fn forget_keys(&self) -> Result<()>;

    /// Says why it will get no key for now.
    fn disappoint(&self, why: String);

    /// Whether it has met a frame under an unknown key since the last call. The member is woken then.
    fn has_asked_for_key(&self) -> bool;
}
