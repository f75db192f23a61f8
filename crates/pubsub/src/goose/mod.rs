//! GOOSE: state changes, and retransmissions of each.

mod data_set;
mod publication;
mod replay;
mod settings;
mod stream;
mod subscription;
mod template;

pub(crate) use publication::Publishing;
pub(crate) use settings::{Settings, keys};
pub(crate) use subscription::Subscribing;
