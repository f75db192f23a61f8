//! Hosts endpoints and path elements behind the control API.
//!
//! tokio serves the API on one thread. Endpoints live on a second, pinned one (`worker`), where
//! `driver` paces and polls them. The two share only a ring of notes, a ring of keys and three
//! signals (`ring`).

mod capture;
mod config;
mod driver;
mod group;
mod leg;
mod publish;
mod ring;
mod server;
mod session;
mod station;
mod worker;

pub use config::Config;
pub use server::serve;
