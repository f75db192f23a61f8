//! MMS over TCP. Segments are taken in the order of the capture: after one that is missing or out of
//! order, reading goes on with the next that begins a message.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::time::Duration;

use triptime_time::Nanos;
use triptime_wire::iso::cotp::Tpdu;
use triptime_wire::iso::session::{self, Kind};
use triptime_wire::iso::{acse, presentation};
use triptime_wire::mms::Pdu;

use crate::fate::{Fate, Kind as FrameKind};
use crate::layers::Segment;
use crate::redundancy::Arrival;
use crate::sighting::{Address, Sighting};
use crate::stream::add;
use crate::{Error, Protocol, Result, Stream};

const CLEAR: u16 = 102;
const BEHIND_TLS: u16 = 3782;
/// Past either, the connections that have been silent longest are forgotten.
const MOST_CONNECTIONS: usize = 8192;
const MOST_HELD: usize = 16 << 20;
const MOST_OUTSTANDING: usize = 64;
const LONGEST_MESSAGE: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Associations {
    /// By client and server, with the sum of its response times.
    streams: HashMap<[Address; 2], (Stream, u128)>,
    connections: HashMap<[SocketAddr; 2], Connection>,
    /// The octets that those hold.
    held: usize,
}

#[derive(Default)]
struct Connection {
    /// From the client, and from the server.
    flows: [Flow; 2],
    outstanding: VecDeque<(u32, Duration)>,
    last_frame: u64,
    /// Other protocols use the same port and the same lower layers.
    is_mms: bool,
}

#[derive(Default)]
struct Flow {
    next: Option<u32>,
    /// The start of a TPKT, and the pieces of a message.
    waiting: Vec<u8>,
    message: Vec<u8>,
    is_closed: bool,
}

impl Associations {
    pub(crate) fn len(&self) -> usize {
        self.streams.len()
    }

    pub(crate) fn finish(self) -> impl Iterator<Item = Stream> {
        self.streams.into_values().map(|(stream, _)| stream).filter(|stream| stream.frames > 0)
    }

    pub(crate) fn take(
        &mut self,
        sighting: &Sighting,
        Segment { ends: [from, to], tcp, is_cut }: &Segment<'_>,
    ) -> Result<Fate> {
        // A connection request names its server, on whichever port.
        let is_request = matches!(Tpdu::decode(tcp.payload()), Ok(Some((Tpdu::Request(_), _))));
        let is_server = |client: &SocketAddr, server: &SocketAddr| {
            [CLEAR, BEHIND_TLS].contains(&server.port())
                || self.connections.contains_key(&[*client, *server])
        };
        let (ends, side) = match (is_request || is_server(from, to), is_server(to, from)) {
            (true, _) => ([*from, *to], 0),
            (_, true) => ([*to, *from], 1),
            _ => return Ok(Fate::PassedOver(FrameKind::IpProtocol(6))),
        };
        let parties = [Address::Host(ends[0].ip()), Address::Port(ends[1])];
        let new_stream = || (Stream::new(Protocol::Mms, parties, sighting), 0);
        if sighting.redundancy.is_some() {
            let (stream, _) = self.streams.entry(parties).or_insert_with(new_stream);
            if stream.admit(sighting, side) == Arrival::SecondCopy {
                return Ok(Fate::COPY);
            }
        }
        let mut connection = self.connections.remove(&ends).unwrap_or_default();
        self.held -= connection.held();
        if tcp.syn() && side == 0 {
            connection = Connection::default();
        }
        let mut taken = Ok(());
        let mut fate = Fate::named("TCP on an MMS port that completes no MMS PDU");
        if !tcp.payload().is_empty() {
            let (stream, sum) = self.streams.entry(parties).or_insert_with(new_stream);
            let frames_before = stream.frames;
            let new = connection.flows[side].admit(tcp.sequence_number(), tcp.payload(), stream);
            if ends[1].port() != BEHIND_TLS {
                taken = connection.read(side, new, sighting, stream, sum);
            } else if !new.is_empty() {
                stream.see(sighting, None);
                add(&mut stream.security.frames, "tls", 1);
            }
            if stream.frames > frames_before {
                fate = Fate::InStream;
            }
        }
        if *is_cut {
            // What the capture left out is not missing from the stream.
            connection.flows[side] = Flow::default();
            taken = Err(Error::Malformed("its TCP segment is not whole".into()));
        }
        connection.flows[side].is_closed |= tcp.fin();
        if !tcp.rst() && !connection.flows.iter().all(|flow| flow.is_closed) {
            (connection.last_frame, self.held) = (sighting.frame, self.held + connection.held());
            self.connections.insert(ends, connection);
        }
        while self.connections.len() > MOST_CONNECTIONS || self.held > MOST_HELD {
            let mut ages =
                Vec::from_iter(self.connections.values().map(|connection| connection.last_frame));
            let middle = *ages.select_nth_unstable(self.connections.len() / 2).1;
            self.connections.retain(|_, connection| connection.last_frame > middle);
            self.held = self.connections.values().map(Connection::held).sum();
        }
        taken.map(|()| fate)
    }
}

impl Flow {
    /// The part of a segment that has not been seen before.
    fn admit<'a>(&mut self, sequence: u32, payload: &'a [u8], stream: &mut Stream) -> &'a [u8] {
        let ahead = sequence.wrapping_sub(self.next.unwrap_or(sequence)).cast_signed();
        if ahead > 0 {
            stream.fault("missing_segments", 1);
            (self.waiting, self.message) = Default::default();
        }
        let new = payload.get(ahead.min(0).unsigned_abs() as usize..).unwrap_or_default();
        // A keep-alive repeats one octet.
        stream.fault("retransmissions", (ahead < 0 && payload.len() > 1).into());
        if !new.is_empty() {
            self.next = Some(sequence.wrapping_add(payload.len() as u32));
        }
        new
    }
}

impl Connection {
    fn held(&self) -> usize {
        self.flows.iter().map(|flow| flow.waiting.capacity() + flow.message.capacity()).sum()
    }

    fn read(
        &mut self,
        side: usize,
        new: &[u8],
        sighting: &Sighting,
        stream: &mut Stream,
        sum: &mut u128,
    ) -> Result<()> {
        let (mut waiting, mut used, mut outcome) =
            (std::mem::take(&mut self.flows[side].waiting), 0, Ok(()));
        waiting.extend_from_slice(new);
        while let Some(decoded) = Tpdu::decode(&waiting[used..]).transpose() {
            // The rest of a message whose start is missing.
            let Ok((tpdu, length)) = decoded else { return outcome };
            used += length;
            let (Tpdu::Data { payload, last }, pieces) = (tpdu, &mut self.flows[side].message)
            else {
                continue;
            };
            pieces.extend_from_slice(payload);
            if last || pieces.len() > LONGEST_MESSAGE {
                let message = std::mem::take(pieces);
                let taken = self
                    .enter(&message, sighting, stream, sum)
                    .map_err(Error::within("its MMS message"));
                outcome = outcome.and(if self.is_mms { taken } else { Ok(()) });
            }
        }
        self.flows[side].waiting = waiting[used..].to_vec();
        outcome
    }

    fn enter(
        &mut self,
        message: &[u8],
        sighting: &Sighting,
        stream: &mut Stream,
        sum: &mut u128,
    ) -> Result<()> {
        let octets = match session::decode(message)? {
            (Kind::Data, data) => Some(presentation::decode_data(data)?.1),
            (Kind::Connect, data) => {
                Some(acse::decode_request(presentation::Connect::decode(data)?.acse)?)
            }
            // As Wireshark does, it takes an acceptance for MMS only after the request.
            (Kind::Accept, data) if self.is_mms => {
                acse::decode_response(presentation::decode_accept(data)?)?
            }
            _ => None,
        };
        let Some(octets) = octets else { return Ok(()) };
        let pdu = Pdu::decode(octets)?;
        self.is_mms = true;
        stream.see(sighting, Some(octets.len()));
        let (what, answers) = match pdu {
            Pdu::Request(id, _) => {
                self.outstanding.truncate(MOST_OUTSTANDING);
                self.outstanding.push_front((id, sighting.time));
                ("requests", None)
            }
            Pdu::Response(id, _) => ("responses", Some(id)),
            Pdu::Error(id, _) => ("errors", Some(id)),
            Pdu::Reject(id, _) => ("errors", id),
            Pdu::Report(..) => ("reports", None),
            Pdu::InitiateResponse(_) => ("associations", None),
            _ => return Ok(()),
        };
        stream.count(what, 1);
        let asked = self.outstanding.iter().position(|request| Some(request.0) == answers);
        if let Some((_, asked)) = asked.and_then(|place| self.outstanding.remove(place)) {
            let took = Nanos::from(sighting.time.saturating_sub(asked));
            stream.count("answered", 1);
            *sum += u128::from(took.0);
            let mean = Nanos((*sum / u128::from(stream.counts["answered"])) as u64);
            stream.response_ns =
                Some([mean, stream.response_ns.map_or(took, |times| times[1].max(took))]);
        }
        Ok(())
    }
}
