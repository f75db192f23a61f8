//! The throwaway lab: a graph of hosts and switches. Each host is a network namespace with one daemon, and each cable is a veth pair.
//!
//! A threaded process cannot enter a user namespace, so the runner starts its own binary again:
//!
//! ```text
//! runner ── holder   owns the user, mount, network and PID namespaces
//!             └─ init     PID 1: wires the hosts, and ends when the runner's pipe closes
//!                  └─ a daemon for each host
//! ```
//!
//! However the runner ends, the pipe closes, init exits, and the kernel removes the rest. Nothing
//! has a name outside the lab, so labs cannot collide.

mod doctor;
mod error;
mod handle;
mod holder;
mod init;
mod layout;
mod plan;
mod topology;
mod wiring;

pub use doctor::remedy;
pub use error::{Error, Result};
pub use handle::Lab;
pub use holder::{HOLDER_COMMAND, hold};
pub use init::{INIT_COMMAND, READY_LINE, init};
pub use layout::Layout;
pub use plan::Host;
pub use topology::{NodeId, NodeKind, Topology};
