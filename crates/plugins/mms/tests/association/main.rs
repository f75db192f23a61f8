//! Our client and server: with each other, with bad peers, and with other stacks.
#![cfg(test)]

mod bench;
mod hostile;
mod peers;
mod services;
