//! Sockets, clocks and thread placement on Linux.
//!
//! The product's system calls that need `unsafe` are all here, each behind a safe interface.
#![allow(unsafe_code)]

pub mod account;
pub mod adapter;
pub mod allowance;
pub mod batch;
pub mod clock;
pub mod counter;
pub mod cpu;
mod error_queue;
pub mod filter;
pub mod host;
pub mod packet;
pub mod page_cache;
pub mod ports;
mod ring;
pub mod sending;
pub mod stamp;
pub mod tcp;
pub mod udp;
