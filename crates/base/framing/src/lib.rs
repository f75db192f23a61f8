//! What sockets and protocols both need to know of Ethernet: its header, and the frames that a packet takes.

pub mod ethernet;
pub mod packet;
