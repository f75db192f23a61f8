//! GDOI by itself.
//!
//! | Module | Job |
//! |---|---|
//! | `transport` | `transport = "gdoi"`: its keys and its plan |
//! | `crowd`, `server_end` | Its two ends: many members, and their server |
//! | `calibration` | Both sides of main mode on one thread, to time a processor |
//! | `config`, `standalone` | `triptime key-server` |

mod calibration;
mod config;
mod crowd;
mod server_end;
mod standalone;
mod transport;

pub use config::Config;
pub use standalone::Standalone;
pub use transport::Gdoi;
