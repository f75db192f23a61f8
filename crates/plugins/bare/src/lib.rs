//! Transports without a protocol, to set beside the others: the link alone, the stream alone, and the computation
//! alone.

mod crypto;
mod numbered;
mod tcp;

pub use crypto::Crypto;
pub use numbered::{ETHERNET, Numbered, UDP};
pub use tcp::Tcp;
