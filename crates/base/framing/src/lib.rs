//! What sockets, protocols and models all need to know of Ethernet: its header, the frames that a
//! packet takes, and the queues in front of a port.

pub mod ethernet;
pub mod packet;
pub mod queue;
