//! The library's publishers for one direction of a cell.

use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use libiec61850_sys::publish::{ControlBlock, Goose, Outlet, Samples};
use libiec61850_sys::session::Session;
use triptime_datagram::Target;
use triptime_measure::{Identity, Nanos};
use triptime_plugin::{Error, Result};
use triptime_pubsub::{Direction, SampleCount, Specimen};
use triptime_wire::envelope::Service;
use triptime_wire::{goose, sv};

use super::place::Place;

enum LibraryPublisher {
    Goose(Goose),
    Samples(Samples, [i32; Samples::WORDS]),
}

pub(super) struct Source {
    /// For each destination in turn, each of a message's frames.
    streams: Vec<LibraryPublisher>,
    sessions: Vec<(Session, SocketAddr)>,
    /// The messages that it has handed to the library, as frames or datagrams.
    pub(super) sent: u64,
}

impl Source {
    pub(super) fn open(place: &Place, direction: Direction) -> Result<Self> {
        let specimens = place.transport.specimens(&place.setup, direction)?;
        let (mut sessions, mut outlets) = (Vec::new(), Vec::new());
        match place.outline.target {
            Target::Frames { destination, vlan } => outlets.push(Outlet::Ethernet {
                interface: &place.interface,
                destination: destination.octets(),
                tag: vlan.map(|vlan| (vlan.id(), vlan.priority())),
            }),
            Target::Datagrams { ttl, .. } => {
                for to in place.destinations(direction == Direction::Out) {
                    sessions
                        .push((Session::sending(place.addresses[0], to, ttl, place.scheme())?, to));
                }
                outlets.extend(sessions.iter().map(|(session, _)| Outlet::Routed(session)));
            }
        }
        let streams = outlets
            .iter()
            .flat_map(|outlet| specimens.iter().map(|specimen| stream(outlet, specimen)));
        Ok(Self { streams: streams.collect::<Result<_>>()?, sessions, sent: 0 })
    }

    /// How many packets a message takes.
    pub(super) fn packets(&self) -> u64 {
        (self.streams.len() / self.sessions.len().max(1)) as u64
    }

    /// Sends a new message, or else the last one again. The next frame is promised within twice `gap`.
    pub(super) fn send(&mut self, identity: Identity, is_new: bool, gap: Nanos) -> Result<()> {
        for stream in &mut self.streams {
            match stream {
                LibraryPublisher::Goose(publisher) => {
                    if is_new {
                        publisher.change_to(identity.0 as u32);
                    }
                    publisher.publish(
                        identity.0 as u32,
                        (2 * gap.0).div_ceil(Nanos::millis(1).0) as u32,
                    )?;
                }
                LibraryPublisher::Samples(publisher, words) => {
                    let SampleCount { wraps, smp_cnt } = identity.into();
                    words[SampleCount::WRAPS_WORD] = wraps.cast_signed();
                    publisher.publish(smp_cnt, words);
                }
            }
        }
        self.sent += self.streams.len() as u64;
        Ok(())
    }

    /// Has the library send a message to this host, changes a bit of each tag, and sends that on.
    pub(super) fn send_altered(&mut self, place: &Place, identity: Identity) -> Result<()> {
        let Target::Datagrams { ttl, .. } = place.outline.target else {
            return Err(Error::Unsupported("its frames have no tag".into()));
        };
        let detour = UdpSocket::bind((place.addresses[0], 0))?;
        detour.set_read_timeout(Some(Duration::from_secs(1)))?;
        detour.set_multicast_ttl_v4(ttl.into())?;
        self.sessions.iter().try_for_each(|(session, _)| session.send_to(detour.local_addr()?))?;
        self.send(identity, true, Nanos::seconds(1))?;
        let mut datagram = vec![0; u16::MAX.into()];
        for (session, to) in &self.sessions {
            session.send_to(*to)?;
            for _ in 0..self.packets() {
                let size = detour
                    .recv(&mut datagram)
                    .map_err(Error::during("libiec61850 sent nothing to alter"))?;
                datagram[size - 1] ^= 1;
                detour.send_to(&datagram[..size], to)?;
            }
        }
        Ok(())
    }
}

fn stream(outlet: &Outlet<'_>, Specimen { label, pdus }: &Specimen) -> Result<LibraryPublisher> {
    if label.service == Service::Goose {
        let (odd, even) = (goose::Pdu::decode(&pdus[0])?, goose::Pdu::decode(&pdus[1])?);
        let block = ControlBlock {
            appid: label.appid.0,
            names: [odd.fields.gocb_ref, odd.fields.dat_set, odd.fields.go_id.unwrap_or_default()],
            conf_rev: odd.fields.conf_rev,
            simulation: label.simulation,
            states: [even.all_data, odd.all_data],
        };
        return Ok(Goose::new(outlet, &block).map(LibraryPublisher::Goose)?);
    }
    let asdus = sv::Pdu::decode(&pdus[1])?.collect::<Result<Vec<_>, _>>()?;
    let (first, sizes) = (
        asdus.first().ok_or(Error::NotReady("no ASDU"))?,
        Vec::from_iter(asdus.iter().map(|asdu| asdu.samples.len())),
    );
    let words = std::array::from_fn(|at| i32::from_be_bytes(first.samples.as_chunks().0[at]));
    Ok(LibraryPublisher::Samples(
        Samples::new(outlet, label.appid.0, first.sv_id, first.conf_rev, &sizes)?,
        words,
    ))
}
