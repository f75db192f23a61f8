//! Group keys by GDOI, for any transport or box that protects a stream with them.
//!
//! | Module | Job |
//! |---|---|
//! | `registration`, `group`, `membership` | The scenario keys: how a member registers, for which group, and at which server |
//! | `certificates` | What each side authenticates with |
//! | `registrant`, `serving` | A member and a server on a socket |
//! | `member_job`, `server_job` | Each of those as a job beside a cell's ends |
//! | `outage` | How long an outage of the server may last |

mod certificates;
mod group;
mod member_job;
mod membership;
mod outage;
mod registrant;
mod registration;
mod server_job;
mod serving;

pub use certificates::{Certificates, Side};
pub use group::{GROUP_KEYS, Group, KEY_DELIVERY, REKEY_EVERY, StreamKind};
pub use member_job::group_key;
pub use membership::{KEY_SERVER, Membership};
pub use registrant::Registrant;
pub use registration::{GDOI_GROUP, GDOI_TIMEOUT, Registration};
pub use serving::Serving;

/// Longer than any datagram.
const BUFFER: usize = 1 << 16;
