//! A module for each subcommand.

pub(crate) mod calibrate;
pub(crate) mod certs;
pub(crate) mod check;
pub(crate) mod compare;
pub(crate) mod daemon;
pub(crate) mod doctor;
pub(crate) mod gate;
pub(crate) mod init;
pub(crate) mod inspect;
pub(crate) mod key_server;
pub(crate) mod list;
pub(crate) mod predict;
pub(crate) mod report;
pub(crate) mod run;
pub(crate) mod soak;
pub(crate) mod usage;
