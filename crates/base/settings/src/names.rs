//! The names of keys that plug-ins declare, each with its own range, and that the application acts on.

/// The octets in a message.
pub const SIZE: &str = "size";
/// The length of a cryptographic key.
pub const KEY_BITS: &str = "key_bits";
/// The priority of a cell's background load. With it, a line's queues act on priorities.
pub const BACKGROUND_PRIORITY: &str = "background_priority";
/// Where group keys come from. In a processor file, it names the cost of registering.
pub const KEY_SERVER: &str = "key_server";
/// What the names of an emulated link's keys begin with.
pub const LINK_PREFIX: &str = "link_";
