//! What a TLS server chose, from the handshake messages that it sends in the clear (RFC 5246,
//! RFC 8422 and RFC 8446). The library does not say.

const SERVER_HELLO: u8 = 2;
const SERVER_KEY_EXCHANGE: u8 = 12;
const SUPPORTED_VERSIONS: u16 = 43;
const KEY_SHARE: u16 = 51;
const NAMED_CURVE: u8 = 3;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Hello {
    pub(super) suite: u16,
    pub(super) is_1_3: bool,
    /// Unless it is TLS 1.2's own Diffie-Hellman, or there is none.
    pub(super) group: Option<String>,
}

impl Hello {
    /// `messages` are the contents of its records, joined.
    pub(super) fn read(mut messages: &[u8]) -> Option<Self> {
        let mut hello = None;
        // What follows the change of keys is noise, and ends the loop or has no known type.
        while let Some((kind, body)) = take(&mut messages, 1).zip(vector(&mut messages, 3)) {
            match (kind[0], &mut hello, body) {
                (SERVER_HELLO, None, _) => hello = Some(Self::of_server_hello(body)?),
                (SERVER_KEY_EXCHANGE, Some(hello), [NAMED_CURVE, curve @ ..])
                    if hello.suite >= 0xc000 =>
                {
                    hello.group = Some(group_name(number(&mut { curve })?));
                    break;
                }
                _ => {}
            }
        }
        hello
    }

    fn of_server_hello(mut body: &[u8]) -> Option<Self> {
        // The old version and the random, then the session's id.
        take(&mut body, 2 + 32).and(vector(&mut body, 1))?;
        let mut hello = Self { suite: number(&mut body)?, is_1_3: false, group: None };
        let mut extensions = take(&mut body, 1).and(vector(&mut body, 2)).unwrap_or_default();
        while let Some((kind, mut content)) =
            number(&mut extensions).zip(vector(&mut extensions, 2))
        {
            match kind {
                SUPPORTED_VERSIONS => hello.is_1_3 = content == [3, 4],
                KEY_SHARE => hello.group = Some(group_name(number(&mut content)?)),
                _ => {}
            }
        }
        Some(hello)
    }
}

fn group_name(number: u16) -> String {
    let known =
        [(23, "secp256r1"), (24, "secp384r1"), (25, "secp521r1"), (29, "x25519"), (30, "x448")];
    known
        .into_iter()
        .find(|group| group.0 == number)
        .map_or(format!("number {number}"), |group| group.1.into())
}

fn take<'a>(octets: &mut &'a [u8], count: usize) -> Option<&'a [u8]> {
    octets.split_off(..count)
}

fn number(octets: &mut &[u8]) -> Option<u16> {
    take(octets, 2).map(|two| u16::from_be_bytes([two[0], two[1]]))
}

/// What follows a length of `width` octets.
fn vector<'a>(octets: &mut &'a [u8], width: usize) -> Option<&'a [u8]> {
    let length = take(octets, width)?.iter().fold(0, |sum, &digit| sum << 8 | usize::from(digit));
    take(octets, length)
}
