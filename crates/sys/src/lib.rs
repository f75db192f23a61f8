//! Sockets, clocks and thread placement on Linux.
//!
//! The product's system calls that need `unsafe` are all here, each behind a safe interface.
#![allow(unsafe_code)]

pub mod batch;
pub mod clock;
pub mod counter;
pub mod cpu;
pub mod filter;
pub mod host;
pub mod offload;
pub mod packet;
pub mod ports;
mod ring;
pub mod udp;
