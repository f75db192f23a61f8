//! Sending several frames with one system call.

use std::io;
use std::os::fd::{AsFd, AsRawFd};

use triptime_framing::ethernet::MAX_FRAME;

use crate::allowance;
use crate::packet::Port;

/// Frames that wait for [`Batch::flush`].
pub struct Batch {
    frames: [Vec<u8>; Self::MOST],
    len: usize,
}

impl Default for Batch {
    fn default() -> Self {
        Self { frames: std::array::from_fn(|_| Vec::with_capacity(MAX_FRAME)), len: 0 }
    }
}

impl Batch {
    /// More would save little, and keep the first waiting.
    pub const MOST: usize = 16;

    /// An empty frame to fill, after those that are waiting. A full batch goes to `port` first.
    pub fn next(&mut self, port: &Port) -> io::Result<&mut Vec<u8>> {
        if self.len == Self::MOST {
            self.flush(port)?;
        }
        self.len += 1;
        let frame = &mut self.frames[self.len - 1];
        frame.clear();
        Ok(frame)
    }

    /// Sends what is waiting, in order.
    pub fn flush(&mut self, port: &Port) -> io::Result<()> {
        let len = std::mem::take(&mut self.len);
        if len <= 1 {
            return self.frames[..len].iter().try_for_each(|frame| port.send(frame));
        }
        allowance::count_frames(len)?;
        let mut parts = self
            .frames
            .each_mut()
            .map(|frame| libc::iovec { iov_base: frame.as_mut_ptr().cast(), iov_len: frame.len() });
        let mut headers = parts.each_mut().map(|part| {
            // SAFETY: all zeros are a header without an address, data or control messages.
            let mut header: libc::mmsghdr = unsafe { std::mem::zeroed() };
            (header.msg_hdr.msg_iov, header.msg_hdr.msg_iovlen) = (part, 1);
            header
        });
        let mut left = &mut headers[..len];
        while !left.is_empty() {
            // SAFETY: each header leads to one whole frame, and all of them outlive the call.
            let sent = unsafe {
                libc::sendmmsg(port.as_fd().as_raw_fd(), left.as_mut_ptr(), left.len() as _, 0)
            };
            let count = usize::try_from(sent).map_err(|_| io::Error::last_os_error());
            // A frame that could not go is left out, and the others are still tried.
            let done = if port.send_drops.record(count)? { sent as usize } else { 1 };
            left = &mut left[done..];
        }
        Ok(())
    }
}
