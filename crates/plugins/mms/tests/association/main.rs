//! Our client and server: with each other, with bad peers, and with other stacks.
#![cfg(test)]

mod authentication;
mod bench;
mod buffered;
mod commands;
mod control_centre;
mod hostile;
mod pair;
mod peers;
mod services;
