//! Raw frames, through the site's one packet socket.

use std::cell::RefCell;
use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;

use triptime_framing::ethernet::{Header, MacAddr, Vlan, address, spell};
use triptime_measure::Instant;
use triptime_plugin::{Key, Kind, Objection, Params, Result, Site};
use triptime_sys::batch::Batch;
use triptime_sys::packet::Port;
use triptime_sys::stamp::Stamper;

use crate::packet::{Arrival, BACKGROUND_PRIORITY, Body, Sender};

const DESTINATION: Key = Key::new("destination", Kind::Text, "The destination's MAC address");
const VLAN: Key = Key::new(
    "vlan",
    Kind::Identifier { max: 4094 },
    "The VLAN's number. 0 carries the priority alone, and none sends no tag",
)
.or_off("none")
.or("0");
const PRIORITY: Key = Key::new(
    "priority",
    Kind::Integer(0, 7),
    "The 802.1Q priority. A real switch acts on it, and so does a link with a rate",
)
.or("4")
.for_real_networks();

/// Locally administered.
pub(crate) const BACKGROUND: MacAddr = MacAddr(0x02, 0x74, 0x74, 0xff, 0, 0);

pub(crate) fn keys(destination: &'static str) -> [Key; 3] {
    [DESTINATION.or(destination), VLAN, PRIORITY]
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Addressing {
    pub(crate) destination: MacAddr,
    pub(crate) vlan: Option<Vlan>,
    background_priority: Option<u8>,
}

impl Addressing {
    pub(crate) fn resolve(params: &mut Params) -> Result<(), Objection> {
        let this = Self::read(params)?;
        let spelling = spell(this.destination);
        params.set(&DESTINATION, spelling.as_str());
        if this.vlan.is_none() {
            params.collapse(&PRIORITY);
            params.collapse(&BACKGROUND_PRIORITY);
        }
        Ok(())
    }

    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        let typed: &str = params.get(&DESTINATION)?;
        let destination = address(typed).ok_or_else(|| {
            let problem = format!("\"{}\" is not a MAC address", typed.escape_debug());
            DESTINATION.invalid(problem, "write six octets in hex, such as \"01-0C-CD-01-00-01\"")
        })?;
        let vlan = params.find(&VLAN).map(|id| Ok(Vlan::new(id, params.get(&PRIORITY)?)));
        let background_priority = params.find(&BACKGROUND_PRIORITY);
        Ok(Self { destination, vlan: vlan.transpose()?, background_priority })
    }
}

pub(crate) struct Link {
    port: Rc<Port>,
    queued: RefCell<Batch>,
    addressing: Addressing,
}

impl Link {
    pub(crate) fn open(addressing: Addressing, site: &mut Site) -> Result<Self> {
        let port = site.shared(Port::open)?;
        port.hear_everything()?;
        Ok(Self { port, queued: RefCell::default(), addressing })
    }

    #[inline]
    pub(crate) fn header(&self, sender: Sender) -> Header {
        let Addressing { destination, vlan, background_priority } = self.addressing;
        match sender {
            Sender::Own => Header { destination, source: self.port.address(), vlan },
            Sender::Background => {
                let retag =
                    |own: Vlan| Vlan::new(own.id(), background_priority.unwrap_or(own.priority()));
                Header { destination, source: BACKGROUND, vlan: vlan.map(retag) }
            }
        }
    }

    #[inline]
    pub(crate) fn send(&self, frame: &[u8], stamper: Option<Stamper>) -> Result<bool> {
        Ok(self.port.send_stamped(frame, stamper)?)
    }

    pub(crate) fn queue(&self, frame: &[u8]) -> Result<()> {
        self.queued.borrow_mut().next(&self.port)?.extend_from_slice(frame);
        Ok(())
    }

    pub(crate) fn flush(&self) -> Result<()> {
        Ok(self.queued.borrow_mut().flush(&self.port)?)
    }

    /// Takes one frame. `read` is given nothing if it is for another address.
    #[inline]
    pub(crate) fn receive<R>(
        &self,
        stamp: Option<&mut Option<Instant>>,
        read: impl FnOnce(Option<Arrival<'_>>) -> Option<R>,
    ) -> Option<R> {
        self.port.receive(|arrival| {
            stamp
                .into_iter()
                .for_each(|stamp| *stamp = Some(Instant::ORIGIN + arrival.time.into()));
            let Header { destination, source, .. } = arrival.frame.header;
            let (body, is_background) = (Body::Frame(arrival.frame), source == BACKGROUND);
            let is_ours = destination == self.addressing.destination;
            read(is_ours.then_some(Arrival { body, is_background, peer: None }))
        })?
    }

    #[inline]
    pub(crate) fn readable(&self) -> BorrowedFd<'_> {
        self.port.as_fd()
    }

    pub(crate) fn resume(&self, stamper: Option<Stamper>) -> Result<()> {
        self.port.prefer_adapters_stamps(stamper == Some(Stamper::Adapter))?;
        Ok(self.port.flush()?)
    }

    pub(crate) fn park(&self) -> Result<u64> {
        Ok(self.port.take_drops()?)
    }
}
