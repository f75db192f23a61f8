//! Kernel timestamps, which divide a round trip between the hosts and the wire.

use std::cell::Cell;
use std::os::fd::BorrowedFd;

use triptime_measure::{Heard, Identity, Stopwatch};
pub(crate) use triptime_plugin::keys::TIMESTAMPS;
use triptime_plugin::keys::{PATTERN, Pattern};
use triptime_plugin::{Error, Objection, Params, Result, Site};
use triptime_sys::adapter;
use triptime_sys::stamp::{self, Stamper};

pub(crate) fn read(params: &Params) -> Result<Option<Stamper>, Objection> {
    let stamper = match params.find(&TIMESTAMPS) {
        Some("software") => Stamper::Kernel,
        Some("hardware") => Stamper::Adapter,
        _ => return Ok(None),
    };
    match params.get(&PATTERN)? {
        Pattern::RoundTrip => Ok(Some(stamper)),
        _ => Err(Objection::Unsupported(
            "timestamps divide a round trip, which needs no common clock".into(),
        )),
    }
}

/// One end's stamps.
pub(crate) struct Stamping {
    pub(crate) by: Option<Stamper>,
    /// The message whose first packet is the next.
    next: Cell<Option<Identity>>,
    /// The message whose stamp is awaited, and the number that the kernel gives that stamp.
    awaited: Cell<Option<(Identity, u32)>>,
    next_number: Cell<u32>,
}

impl Stamping {
    pub(crate) fn new(by: Option<Stamper>, site: &Site) -> Result<Self> {
        let interface = site.interface(0)?;
        if by == Some(Stamper::Adapter) && !adapter::stamps_everything(interface) {
            return Err(Error::HostLacks(format!(
                "{interface} does not stamp every packet; if `ethtool -T {interface}` says that it can, run `hwstamp_ctl -i {interface} -t 1 -r 1`"
            )));
        }
        Ok(Self { by, next: Cell::new(None), awaited: Cell::new(None), next_number: Cell::new(0) })
    }

    #[inline]
    pub(crate) fn follow(&self, identity: Identity) {
        self.next.set(self.by.map(|_| identity));
    }

    /// Tells `send` who is to stamp its packet, if anyone. `send` returns whether the packet has gone.
    #[inline]
    pub(crate) fn send(
        &self,
        socket: BorrowedFd<'_>,
        send: impl FnOnce(Option<Stamper>) -> Result<bool>,
    ) -> Result<()> {
        let Some(identity) = self.next.take() else { return send(None).map(drop) };
        if send(self.by)? {
            let number = self.next_number.replace(self.next_number.get().wrapping_add(1));
            self.awaited.set(Some((identity, number)));
            return Ok(());
        }
        // A packet that was dropped may or may not have used up a number.
        self.switch([socket; 2], true)
    }

    #[inline]
    pub(crate) fn departure(
        &self,
        socket: BorrowedFd<'_>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Heard>> {
        let Some((identity, number)) = self.awaited.get() else { return Ok(None) };
        Ok(stamp::departure(socket, number)?.map(|stamp| {
            self.awaited.set(None);
            watch.stamp(Some(stamp));
            Heard::Departed(identity)
        }))
    }

    /// Cells share their sockets, and a stamp that nobody reads would wake them all the time.
    pub(crate) fn switch(&self, sockets: [BorrowedFd<'_>; 2], is_on: bool) -> Result<()> {
        self.awaited.set(None);
        self.next_number.set(0);
        for socket in sockets.into_iter().filter(|_| self.by.is_some()) {
            stamp::report(socket, self.by.filter(|_| is_on))?;
        }
        Ok(())
    }
}
