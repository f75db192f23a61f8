//! TPKT (RFC 1006) and class 0 of the transport protocol (ISO 8073).

use crate::{Error, Result};

const TPKT_HEADER: usize = 4;
const TPKT_VERSION: u8 = 3;
/// The length indicator, the code and the end mark.
const DATA_HEADER: usize = 3;

const REQUEST: u8 = 0xe0;
const CONFIRM: u8 = 0xd0;
const DISCONNECT: u8 = 0x80;
const ERROR: u8 = 0x70;
const DATA: u8 = 0xf0;
const LAST: u8 = 0x80;

const SIZE: u8 = 0xc0;
const CALLING: u8 = 0xc1;
const CALLED: u8 = 0xc2;

/// The largest TPDU, as a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TpduSize(u8);

impl TpduSize {
    /// 8192 octets.
    pub const LARGEST: Self = Self(13);
}

/// A connection request or its confirmation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Connect<'a> {
    /// The other end's reference, or 0 in a request.
    pub destination: u16,
    /// The sender's reference.
    pub source: u16,
    /// What the sender can take.
    pub size: TpduSize,
    /// The caller's transport selector.
    pub calling: &'a [u8],
    /// The callee's.
    pub called: &'a [u8],
}

/// One transport PDU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tpdu<'a> {
    /// A connection request.
    Request(Connect<'a>),
    /// Its confirmation.
    Confirm(Connect<'a>),
    /// A piece of a message.
    Data {
        /// The piece.
        payload: &'a [u8],
        /// Whether it ends the message.
        last: bool,
    },
    /// A refusal, a disconnection or an error report.
    Disconnect,
}

impl<'a> Tpdu<'a> {
    /// The first TPDU of a TCP stream and the octets it takes, or `None` until all have arrived.
    pub fn decode(stream: &'a [u8]) -> Result<Option<(Self, usize)>> {
        if stream.first().is_some_and(|&version| version != TPKT_VERSION) {
            return Err(Error::Invalid("TPKT version"));
        }
        let Some(&[_, _, high, low]) = stream.first_chunk() else { return Ok(None) };
        let size = usize::from(u16::from_be_bytes([high, low]));
        if size < TPKT_HEADER + DATA_HEADER {
            return Err(Error::Invalid("TPKT length"));
        }
        let Some(tpdu) = stream.get(TPKT_HEADER..size) else { return Ok(None) };
        let (header, payload) =
            tpdu[1..].split_at_checked(tpdu[0].into()).ok_or(Error::Truncated)?;
        let tpdu = match *header {
            [DATA, mark] => Self::Data { payload, last: mark & LAST != 0 },
            [code, ref rest @ ..] if code & 0xf0 == REQUEST => {
                Self::Request(Connect::decode(rest)?)
            }
            [code, ref rest @ ..] if code & 0xf0 == CONFIRM => {
                Self::Confirm(Connect::decode(rest)?)
            }
            [DISCONNECT | ERROR, ..] => Self::Disconnect,
            _ => return Err(Error::Invalid("TPDU type")),
        };
        Ok(Some((tpdu, size)))
    }
}

impl<'a> Connect<'a> {
    fn decode(header: &'a [u8]) -> Result<Self> {
        let (&[d0, d1, s0, s1, _class], mut parameters) =
            header.split_first_chunk().ok_or(Error::Truncated)?;
        let (destination, source) = (u16::from_be_bytes([d0, d1]), u16::from_be_bytes([s0, s1]));
        // RFC 1006 makes the default as large as a TPKT.
        let mut connect =
            Self { destination, source, size: TpduSize::LARGEST, calling: &[], called: &[] };
        while let [code, length, rest @ ..] = parameters {
            let value;
            (value, parameters) =
                rest.split_at_checked((*length).into()).ok_or(Error::Truncated)?;
            match (*code, value) {
                (SIZE, &[power @ 7..=255]) => connect.size = TpduSize(power).min(TpduSize::LARGEST),
                (SIZE, _) => return Err(Error::Invalid("TPDU size")),
                // The standard allows 32 octets, and a reply repeats both within a 254-octet header.
                (CALLING | CALLED, _) if value.len() > 64 => {
                    return Err(Error::Invalid("selector"));
                }
                (CALLING, _) => connect.calling = value,
                (CALLED, _) => connect.called = value,
                _ => {}
            }
        }
        Ok(connect)
    }

    /// Appends it as a request.
    pub fn encode_request(&self, out: &mut Vec<u8>) {
        self.encode(REQUEST, out);
    }

    /// Appends it as a confirmation.
    pub fn encode_confirm(&self, out: &mut Vec<u8>) {
        self.encode(CONFIRM, out);
    }

    fn encode(&self, code: u8, out: &mut Vec<u8>) {
        let start = out.len();
        out.extend([TPKT_VERSION, 0, 0, 0, 0, code]);
        out.extend([self.destination, self.source].into_iter().flat_map(u16::to_be_bytes));
        out.extend([0, SIZE, 1, self.size.0]);
        for (code, selector) in [(CALLING, self.calling), (CALLED, self.called)] {
            if !selector.is_empty() {
                out.extend([code, selector.len() as u8]);
                out.extend_from_slice(selector);
            }
        }
        let size = out.len() - start;
        out[start + 3] = size as u8;
        out[start + TPKT_HEADER] = (size - TPKT_HEADER - 1) as u8;
    }
}

/// Appends the message that `message` appends, cut into as many TPDUs as `size` calls for.
pub fn encode_data(out: &mut Vec<u8>, size: TpduSize, message: impl FnOnce(&mut Vec<u8>)) {
    const HEADERS: usize = TPKT_HEADER + DATA_HEADER;
    let start = out.len();
    out.extend([0; HEADERS]);
    message(out);
    let (length, room) = (out.len() - start - HEADERS, (1 << size.0) - DATA_HEADER);
    let pieces = length.div_ceil(room).max(1);
    out.resize(start + length + pieces * HEADERS, 0);

    // From the back, so that no piece is overwritten before it has moved.
    for index in (0..pieces).rev() {
        let (from, at) = (start + HEADERS + index * room, start + index * (HEADERS + room));
        let piece = room.min(length - index * room);
        out.copy_within(from..from + piece, at + HEADERS);
        let [high, low] = ((HEADERS + piece) as u16).to_be_bytes();
        let mark = if index + 1 == pieces { LAST } else { 0 };
        out[at..at + HEADERS].copy_from_slice(&[TPKT_VERSION, 0, high, low, 2, DATA, mark]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(triptime_testkit::seeded())]

        #[test]
        fn pieces_fit_the_size_and_join_up_again(length in 0..20_000usize, power in 7..=13u8) {
            let message: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
            let (mut stream, mut joined) = (Vec::new(), Vec::<u8>::new());
            encode_data(&mut stream, TpduSize(power), |out| out.extend(&message));
            let mut rest = &stream[..];
            while let Some((Tpdu::Data { payload, last }, used)) = Tpdu::decode(rest)? {
                prop_assert_eq!(Tpdu::decode(&rest[..used - 1])?, None);
                rest = &rest[used..];
                prop_assert!(used - TPKT_HEADER <= 1 << power && last == rest.is_empty());
                joined.extend(payload);
            }
            prop_assert_eq!(joined, message);
        }
    }
}
