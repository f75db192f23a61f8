//! How long a key server may be out of reach. Doubt goes against the member in each figure.
//!
//! The worst moment for an outage to begin is just before a member fetches the next key. It then has
//! only the key that has just come into use.

use triptime_measure::Nanos;

/// GDOI states times in whole seconds, so a member changes keys up to this much after the server.
const ROUNDING: Nanos = Nanos::seconds(1);

/// An outage up to this length ends early enough for each member to ask again before the key changes.
pub(crate) fn ridden_out(key_lifetime: Nanos, timeout: Nanos) -> Nanos {
    key_lifetime.saturating_sub(ROUNDING + timeout + timeout)
}

/// For how long after an outage has begun every subscriber still takes its last key, if it does so for
/// `after_expiry` after that key's end.
pub(crate) fn accepted_for(key_lifetime: Nanos, after_expiry: Nanos) -> Nanos {
    (key_lifetime + after_expiry).saturating_sub(ROUNDING)
}
