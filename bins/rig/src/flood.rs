//! A bare sender: the same frames over the same socket as fast as they go, with none of our
//! machinery between them. A message is a burst, so that the bookkeeping for it counts for little.

use std::os::fd::AsFd;
use std::rc::Rc;

use triptime_measure::{Heard, Identity, Stopwatch};
use triptime_plugin::keys::Pattern;
use triptime_plugin::{
    Description, Endpoint, Ends, Evidence, Interest, Key, Keying, Kind, LiveSafety, Objection,
    Params, Planning, Publisher, Result, Secrets, Setup, Site, TransportPlan,
};
use triptime_sys::packet::Port;

const STREAMS: Key = Key::new("streams", Kind::Integer(1, 64), "Frames in a burst").or("1");
const FRAME_BYTES: Key =
    Key::new("frame_bytes", Kind::Integer(60, 1514), "Octets in each").or("60");

/// A multicast address, a source, a priority tag and an experimental Ethertype.
const HEADER: [u8; 18] =
    [1, 0x0c, 0xcd, 4, 1, 0xfd, 2, 0, 0, 0, 0, 1, 0x81, 0, 0x80, 0, 0x88, 0xb6];

pub(crate) struct Flood;

impl Flood {
    fn open(setup: &Setup, site: &mut Site) -> Result<Box<End>> {
        let mut frame = HEADER.to_vec();
        frame.resize(setup.params.get(&FRAME_BYTES)?, 0);
        Ok(Box::new(End {
            port: site.shared(Port::open)?,
            frame,
            burst: setup.params.get(&STREAMS)?,
            count: 0,
        }))
    }
}

impl Planning for Flood {
    fn describe(&self) -> Description {
        Description {
            name: "flood",
            summary: "A bare sender",
            patterns: &[Pattern::Throughput],
            stages: |_| &[],
            has_subscriber: true,
            libraries: Vec::new,
        }
    }

    fn keys(&self) -> Vec<Key> {
        vec![STREAMS, FRAME_BYTES]
    }

    fn resolve(&self, _: &mut Params, _: &Secrets) -> Result<TransportPlan, Objection> {
        Ok(TransportPlan::default())
    }
}

impl Keying for Flood {}

impl LiveSafety for Flood {}

impl Ends for Flood {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Self::open(setup, site)?)
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        Ok(Self::open(setup, site)?)
    }
}

struct End {
    port: Rc<Port>,
    frame: Vec<u8>,
    burst: usize,
    count: u64,
}

impl Endpoint for End {
    fn resume(&mut self, _: bool) -> Result<()> {
        Ok(self.port.flush()?)
    }

    fn poll(&mut self, _: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let number = self.port.receive(|arrival| {
            arrival.frame.body.strip_prefix(&HEADER[16..])?.first_chunk().copied()
        });
        Ok(number.flatten().map(|number| match u64::from_be_bytes(number) {
            0 => Heard::Part { is_first: false },
            last => Heard::Delivered { identity: Identity(last), recovered: false },
        }))
    }

    fn interest(&self) -> Interest<'_> {
        Interest { readable: Some(self.port.as_fd()), timer: None }
    }

    fn park(&mut self) -> Result<u64> {
        Ok(self.port.take_drops()?)
    }

    fn evidence(&self) -> Evidence {
        Evidence { wire_bytes: Some((self.burst * self.frame.len()) as u64), ..Evidence::default() }
    }
}

impl Publisher for End {
    /// Only a burst's last frame bears its number.
    fn publish(&mut self, _: &mut Stopwatch<'_>) -> Result<Identity> {
        self.count += 1;
        for frame in 1..=self.burst {
            let number = if frame == self.burst { self.count } else { 0 };
            self.frame[HEADER.len()..][..8].copy_from_slice(&number.to_be_bytes());
            self.port.send(&self.frame)?;
        }
        Ok(Identity(self.count))
    }
}
