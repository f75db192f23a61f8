//! The names of keys that many plug-ins declare, each with its own range. The report plots against them.

/// The octets in a message.
pub const SIZE: &str = "size";
/// The length of a cryptographic key.
pub const KEY_BITS: &str = "key_bits";
