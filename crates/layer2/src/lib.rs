//! Addressing and the shared port of the raw-Ethernet transports.

use std::os::fd::{AsFd, BorrowedFd};
use std::rc::Rc;

use anyhow::Result;
use triptime_sys::packet::Port;
use triptime_transport::{Key, Kind, Objection, Params, Site};
use triptime_wire::ethernet::{Frame, Header, MacAddr, Vlan};

const DESTINATION: Key =
    Key::new("destination", Kind::Text, "The destination's MAC address").or("01-0C-CD-01-01-FE");
const VLAN: Key = Key::new(
    "vlan",
    Kind::Identifier { max: 4094, or_none: true },
    "The VLAN's number. 0 carries the priority alone, and none sends no tag",
)
.or("0");
const PRIORITY: Key = Key::new("priority", Kind::Integer(0, 7), "The 802.1Q priority").or("4");

/// The keys that [`Addressing`] reads.
pub const KEYS: [Key; 3] = [DESTINATION, VLAN, PRIORITY];

/// Where a cell's frames go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Addressing {
    destination: MacAddr,
    vlan: Option<Vlan>,
}

impl Addressing {
    /// Checks a cell's addressing keys and gives them their one spelling.
    pub fn resolve(params: &mut Params) -> Result<Self, Objection> {
        let this = Self::read(params)?;
        let spelling = this.destination.to_string().to_uppercase().replace(':', "-");
        params.set(&DESTINATION, spelling.as_str());
        if this.vlan.is_none() {
            params.collapse(&PRIORITY);
        }
        Ok(this)
    }

    /// The addressing of a resolved cell.
    pub fn read(params: &Params) -> Result<Self, Objection> {
        let typed: &str = params.get(&DESTINATION)?;
        let destination = typed.replace('-', ":").parse().map_err(|_| {
            let problem = format!("\"{}\" is not a MAC address", typed.escape_debug());
            DESTINATION.invalid(problem, "write six octets in hex, such as \"01-0C-CD-01-00-01\"")
        })?;
        let vlan = params.find(&VLAN).map(|id| Ok(Vlan::new(id, params.get(&PRIORITY)?)));
        Ok(Self { destination, vlan: vlan.transpose()? })
    }

    /// The header of a frame from `source`.
    pub fn header(&self, source: MacAddr) -> Header {
        Header { destination: self.destination, source, vlan: self.vlan }
    }
}

/// One cell's use of its site's port.
pub struct Link {
    port: Rc<Port>,
    header: Header,
}

impl Link {
    /// Joins the cell's destination on the site's port.
    pub fn open(addressing: &Addressing, site: &mut Site) -> Result<Self> {
        let port = site.shared(Port::open)?;
        if addressing.destination.is_multicast() {
            port.join(addressing.destination)?;
        }
        Ok(Self { header: addressing.header(port.address()), port })
    }

    /// The header of the frames that this end sends.
    pub fn header(&self) -> Header {
        self.header
    }

    /// Sends a whole frame.
    pub fn send(&self, frame: &[u8]) -> Result<()> {
        Ok(self.port.send(frame)?)
    }

    /// Takes one frame, and lends it to `read` if it is for the cell's destination.
    pub fn receive<R>(&self, read: impl FnOnce(Frame<'_>) -> Option<R>) -> Option<R> {
        self.port.receive(|arrival| {
            (arrival.frame.header.destination == self.header.destination)
                .then(|| read(arrival.frame))?
        })?
    }

    /// What to wait on for a frame.
    pub fn readable(&self) -> BorrowedFd<'_> {
        self.port.as_fd()
    }

    /// Begins a block with nothing left over from another cell.
    pub fn resume(&self) -> Result<()> {
        Ok(self.port.flush()?)
    }

    /// Ends a block, and returns how many frames the port dropped in it.
    pub fn park(&self) -> Result<u64> {
        Ok(self.port.take_drops()?)
    }
}
