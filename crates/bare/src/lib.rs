//! Transports without a protocol, to set beside the others: the link alone, the stream alone, and the computation
//! alone.

mod crypto;
mod ethernet;
mod tcp;

pub use crypto::Crypto;
pub use ethernet::Ethernet;
pub use tcp::Tcp;
