//! Listening to what other devices send.

use std::net::SocketAddr;

use triptime_plugin::{Error, Group, Place, Result};
use triptime_sys::packet::Port;
use triptime_sys::udp::Udp;

use crate::ethernet::BACKGROUND;
use crate::packet::Body;
use crate::udp::BACKGROUND_PORT;

/// A flood keeps a listener for no more than this many packets at a time. A ring holds as many.
const MOST_AT_ONCE: usize = 2048;

/// Hears every packet at one place, but for this host's own and triptime's background traffic.
pub struct Overhearing(Socket);

enum Socket {
    Frames(Port),
    Datagrams { socket: Udp, group: SocketAddr, buffer: Vec<u8> },
}

impl Overhearing {
    /// Begins to listen. On Ethernet, the adapter passes every VLAN from now on.
    pub fn open(place: Place, interface: &str) -> Result<Self> {
        Ok(Self(match place {
            Place::Ethernet => {
                let port =
                    Port::open(interface).map_err(Error::during(format!("opening {interface}")))?;
                port.hear_everything()?;
                Socket::Frames(port)
            }
            Place::Group(group) => Socket::Datagrams {
                socket: Udp::share(interface, group)
                    .map_err(Error::during(format!("binding {group}")))?,
                group,
                buffer: vec![0; u16::MAX.into()],
            },
        }))
    }

    /// Lends `hear` each waiting packet, with its destination. Returns false if some found no room.
    pub fn drain(&mut self, mut hear: impl FnMut(Group, &Body<'_>)) -> Result<bool> {
        let drops = match &mut self.0 {
            Socket::Frames(port) => {
                let mut next = || {
                    port.receive(|arrival| {
                        let header = arrival.frame.header;
                        if header.source != BACKGROUND {
                            let destination = Group::Hardware(header.destination.octets());
                            hear(destination, &Body::Frame(arrival.frame));
                        }
                    })
                };
                (0..MOST_AT_ONCE).map_while(|_| next()).for_each(drop);
                port.take_drops()?
            }
            Socket::Datagrams { socket, group, buffer } => {
                for _ in 0..MOST_AT_ONCE {
                    let Some((size, from)) = socket.receive(buffer)? else { break };
                    if from.port() != BACKGROUND_PORT {
                        hear(Group::Ip(group.ip()), &Body::Datagram(&mut buffer[..size]));
                    }
                }
                socket.take_drops()?
            }
        };
        Ok(drops == 0)
    }
}
