//! The session protocol (ISO 8327-1): its kernel, in duplex.

use crate::{Error, Result};

/// Give Tokens and Data Transfer, both without parameters. They precede every message.
pub const DATA: [u8; 4] = [1, 0, 1, 0];

/// Protocol version 2 without extended concatenation, and then the duplex functional unit.
const TERMS: [u8; 12] = [0x05, 6, 0x13, 1, 0, 0x16, 1, 2, 0x14, 2, 0, 2];
const SELECTOR: [u8; 2] = [0, 1];
const CALLING: u8 = 0x33;
const CALLED: u8 = 0x34;
const USER_DATA: u8 = 0xc1;
/// In a connect PDU, more user data than this goes as extended user data.
const MOST_USER_DATA: usize = 512;
const EXTENDED_USER_DATA: u8 = 0xc2;
/// "Release the transport connection; the user aborted".
const TRANSPORT_DISCONNECT: [u8; 3] = [0x11, 1, 3];

/// What a session PDU does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the variants are the standard's names")]
pub enum Kind {
    Data = 1,
    Finish = 9,
    Disconnect = 10,
    Refuse = 12,
    Connect = 13,
    Accept = 14,
    Abort = 25,
}

/// A session PDU's kind and its user data.
pub fn decode(spdu: &[u8]) -> Result<(Kind, &[u8])> {
    use Kind::{Abort, Accept, Connect, Data, Disconnect, Finish, Refuse};
    let (code, mut parameters, rest) = unit(spdu)?;
    let mut kinds = [Data, Finish, Disconnect, Refuse, Connect, Accept, Abort].into_iter();
    let kind = kinds.find(|&kind| kind as u8 == code).ok_or(Error::Invalid("SPDU type"))?;
    if kind == Data {
        return match unit(rest)? {
            (1, _, user_data) => Ok((Data, user_data)),
            _ => Err(Error::Invalid("SPDU type")),
        };
    }
    while !parameters.is_empty() {
        match unit(parameters)? {
            (USER_DATA | EXTENDED_USER_DATA, user_data, _) => return Ok((kind, user_data)),
            (_, _, rest) => parameters = rest,
        }
    }
    Ok((kind, &[]))
}

/// Appends a session PDU around the user data that `user_data` appends.
pub fn encode(out: &mut Vec<u8>, kind: Kind, user_data: impl FnOnce(&mut Vec<u8>)) {
    encode_to(out, kind, &SELECTOR, user_data);
}

/// Appends a session PDU as [`encode`] does, for a session with this selector.
pub fn encode_to(
    out: &mut Vec<u8>,
    kind: Kind,
    called: &[u8],
    user_data: impl FnOnce(&mut Vec<u8>),
) {
    if kind == Kind::Data {
        out.extend(DATA);
        return user_data(out);
    }
    write_unit(out, kind as u8, |out| {
        if matches!(kind, Kind::Connect | Kind::Accept) {
            out.extend(TERMS);
            if kind == Kind::Connect {
                write_unit(out, CALLING, |out| out.extend(SELECTOR));
            }
            write_unit(out, CALLED, |out| out.extend(called));
        }
        if kind == Kind::Abort {
            out.extend(TRANSPORT_DISCONNECT);
        }
        let start = out.len();
        write_unit(out, USER_DATA, user_data);
        // The unit's code and its long length take four octets.
        if kind == Kind::Connect && out.len() - start > MOST_USER_DATA + 4 {
            out[start] = EXTENDED_USER_DATA;
        }
    });
}

/// A code, a length that is one octet or FF and two more, and the content. Returns the rest too.
fn unit(octets: &[u8]) -> Result<(u8, &[u8], &[u8])> {
    let (code, length, rest) = match *octets {
        [code, 0xff, high, low, ref rest @ ..] => (code, u16::from_be_bytes([high, low]), rest),
        [code, length, ref rest @ ..] => (code, length.into(), rest),
        _ => return Err(Error::Truncated),
    };
    let (content, rest) = rest.split_at_checked(length.into()).ok_or(Error::Truncated)?;
    Ok((code, content, rest))
}

fn write_unit(out: &mut Vec<u8>, code: u8, content: impl FnOnce(&mut Vec<u8>)) {
    out.extend([code, 0xff]);
    let start = out.len();
    content(out);
    match out.len() - start {
        length @ ..0xff => out[start - 1] = length as u8,
        length => {
            out.extend((length as u16).to_be_bytes());
            out[start..].rotate_right(2);
        }
    }
}
