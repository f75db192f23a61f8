//! What is fixed about a stream, and how its frames are laid out.

use std::time::Duration;

use triptime_crypto::Protection;
use triptime_wire::data::{Value, encode_all};
use triptime_wire::envelope::{self, AppId};
use triptime_wire::ethernet::Header;
use triptime_wire::extension::{self, Authentication, KeyId, Layout};
use triptime_wire::goose::{Counter, ETHERTYPE, Fields};
use triptime_wire::time::UtcTime;

use crate::settings::Settings;

/// A cell has one key for its whole life.
pub(crate) const KEY_ID: KeyId = KeyId(1);

const DAT_SET: &[u8] = b"TT/LLN0$Trip";
const CONF_REV: u32 = 1;

/// The values in a stream's frames.
#[derive(Clone)]
pub(crate) enum Content {
    Values(Vec<Value>),
    /// With an octet string that brings the PDU to this size.
    Padded(Vec<Value>, usize),
    /// As a reflector received them, with their number.
    Copied(Vec<u8>, u32),
}

/// What changes from frame to frame, besides the values.
#[derive(Clone, Copy)]
pub(crate) struct State {
    pub(crate) t: UtcTime,
    pub(crate) st_num: Counter,
    pub(crate) sq_num: Counter,
    pub(crate) time_allowed_to_live: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Direction {
    /// From the publisher.
    Out,
    /// From the reflector.
    Back,
}

/// A control block, as both ends know it.
pub(crate) struct Stream {
    pub(crate) appid: AppId,
    pub(crate) simulation: bool,
    gocb_ref: String,
}

impl Stream {
    pub(crate) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let (letter, appid) = match direction {
            Direction::Out => ('g', settings.appid),
            Direction::Back => ('r', AppId(settings.appid.0 + 1)),
        };
        let gocb_ref = format!("TT/LLN0$GO${letter}{number:04x}");
        Self { appid, simulation: settings.simulation, gocb_ref }
    }

    /// Whether a received PDU is this control block's, as configured.
    pub(crate) fn describes(&self, fields: &Fields<'_>) -> bool {
        fields.gocb_ref == self.gocb_ref.as_bytes()
            && fields.dat_set == DAT_SET
            && fields.conf_rev == CONF_REV
            && fields.simulation == self.simulation
            && !fields.nds_com
    }

    /// Writes an unsecured frame, and returns where its Ethertype is.
    pub(crate) fn encode(
        &self,
        out: &mut Vec<u8>,
        header: Header,
        state: State,
        content: &Content,
    ) -> usize {
        let fields = Fields {
            gocb_ref: self.gocb_ref.as_bytes(),
            time_allowed_to_live: state.time_allowed_to_live,
            dat_set: DAT_SET,
            go_id: Some(b"Trip"),
            t: state.t,
            st_num: state.st_num,
            sq_num: state.sq_num,
            simulation: self.simulation,
            conf_rev: CONF_REV,
            nds_com: false,
            num_dat_set_entries: match content {
                Content::Values(values) => values.len() as u32,
                Content::Padded(values, _) => values.len() as u32 + 1,
                Content::Copied(_, entries) => *entries,
            },
        };
        out.clear();
        header.encode(out);
        let body_start = out.len();
        envelope::encode(out, ETHERTYPE, self.appid, self.simulation, |out| match content {
            Content::Values(values) => fields.encode(out, |out| encode_all(values, out)),
            Content::Padded(values, size) => {
                fields.encode_padded(out, *size, |out| encode_all(values, out));
            }
            Content::Copied(octets, _) => fields.encode(out, |out| out.extend_from_slice(octets)),
        });
        body_start
    }

    /// With every counter at its widest: the octets in a frame, and those after its Ethertype.
    pub(crate) fn longest_frame(
        &self,
        header: Header,
        content: &Content,
        protection: Option<&Protection>,
    ) -> (usize, usize) {
        let widest = State {
            t: UtcTime::new(Duration::ZERO, 0),
            st_num: Counter(u32::MAX),
            sq_num: Counter(u32::MAX),
            // Twice the longest `max_time`.
            time_allowed_to_live: 120_000,
        };
        let mut frame = Vec::new();
        let body_start = self.encode(&mut frame, header, widest, content);
        if let Some(protection) = protection {
            let iv = vec![0; protection.iv_len];
            let layout = layout(protection, i32::MAX.cast_unsigned(), &iv);
            extension::append(&mut frame, body_start, &layout, protection.tag_len());
        }
        (frame.len(), frame.len() - body_start - size_of_val(&ETHERTYPE))
    }
}

/// MACs travel in the 2020 edition's extension, and signatures in the 2007 edition's.
pub(crate) fn layout<'a>(protection: &Protection, key_since: u32, iv: &'a [u8]) -> Layout<'a> {
    if !protection.algorithm.is_mac() {
        return Layout::Signature;
    }
    Layout::Mac(Authentication {
        time_of_current_key: key_since,
        time_to_next_key: -1,
        iv,
        key_id: KEY_ID,
    })
}
