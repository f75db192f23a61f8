//! What the result of a send call means for a measurement.

use std::cell::Cell;
use std::io;

use libc::{EAGAIN, EHOSTUNREACH, ENETDOWN, ENETUNREACH, ENOBUFS};

/// Counts the packets for which a socket, or its interface's queue, had no room.
#[derive(Debug, Default)]
pub struct SendDrops(Cell<u64>);

impl SendDrops {
    /// Takes the result of a send call, and returns whether the packet has gone.
    ///
    /// A full queue is counted, and a link that is down is the path's loss. Neither is an error:
    /// the ledger shows what became of the message.
    #[inline]
    pub fn record(&self, sent: io::Result<usize>) -> io::Result<bool> {
        match sent.as_ref().map_err(io::Error::raw_os_error) {
            Err(Some(EAGAIN | ENOBUFS)) => {
                self.0.update(|count| count + 1);
                Ok(false)
            }
            Err(Some(ENETDOWN | ENETUNREACH | EHOSTUNREACH)) => Ok(false),
            _ => sent.map(|_| true),
        }
    }

    /// How many there were since the last call.
    pub fn take(&self) -> u64 {
        self.0.take()
    }
}

/// Whether a frame was refused because it exceeds its interface's MTU.
pub fn is_too_long(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EMSGSIZE)
}
