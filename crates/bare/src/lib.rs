//! Transports without a protocol, to set beside the others: the link alone, and the computation
//! alone.

mod crypto;
mod ethernet;

pub use crypto::Crypto;
pub use ethernet::Ethernet;
