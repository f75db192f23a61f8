//! Hosts endpoints and path elements behind the control API.
//!
//! tokio serves the API on one thread. Each job's endpoints live on one of its own (`worker`), where
//! `driver` paces and polls them. The two share only a ring of notes, a ring of keys and a few
//! signals (`ring`).

mod capture;
mod config;
mod daemon;
mod driver;
mod enquiry;
mod error;
mod feed;
mod forward;
mod group;
mod job_session;
mod jobs;
mod key_line;
mod lookout;
mod measured_thread;
mod opening;
mod peer;
mod permanent;
mod permit;
mod publish;
mod ring;
mod server;
mod session;
mod soak;
mod subscriber_join;
mod threads;
mod timekeeping;
mod worker;

pub use config::Config;
pub use enquiry::host;
pub use error::{Error, Result};
pub use forward::{Forward, Forwarding, Member};
pub use permit::{Allowed, Listed};
pub use server::{listen, serve};
pub use timekeeping::ClockBound;
