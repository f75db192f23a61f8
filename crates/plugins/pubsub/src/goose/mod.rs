//! GOOSE: state changes, and retransmissions of each.

mod data_set;
mod publication;
mod replay;
mod settings;
mod stream;
mod subscription;
mod template;

pub(crate) use publication::Publishing;
pub(crate) use replay::ReplayGuard;
pub(crate) use settings::{
    LEAST_SIZE, MAX_TIME, MIN_TIME, Settings, check_data_set, keys, usable_times,
};
pub(crate) use subscription::Subscribing;
