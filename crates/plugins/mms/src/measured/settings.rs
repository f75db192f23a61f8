//! What a cell's keys ask of our own client and server.

use triptime_plugin::keys::{CLIENTS, PATTERN, Pattern};
use triptime_plugin::{Key, Kind, Objection, Params, variant};
use triptime_stream::{Family, USUAL_SIZE};

use crate::control::ControlModel;
use crate::model::Layout;
use crate::{MAX_PDU, Mms};

pub(crate) const COMMAND: Key = Key::new(
    "command",
    Kind::Choice(&ControlModel::NAMES),
    "Makes each round trip a command in this control model, from its select to its termination. Never against a device",
)
.also_known_as(|model, typed| model.replace("-with", "").strip_suffix("-security") == Some(typed))
.or_off("none");
pub(crate) const REPORTING: Key = Key::new(
    "reporting",
    Kind::Choice(&["unbuffered", "buffered"]),
    "One way: whether the server keeps its reports for a client that is cut off. Never buffered against a device",
)
.or("unbuffered");
pub(super) const REPORT_BUFFER: Key = Key::new(
    "report_buffer",
    Kind::Integer(1, 50_000),
    "How many reports the server keeps for each client",
)
.or("1000");
pub(super) const MAX_PDU_SIZE: Key = Key::new(
    "max_pdu_size",
    Kind::Integer(512, MAX_PDU as i64),
    "The largest PDU that the client takes. A longer report comes in segments",
)
.or("65000");

/// For all clients together. That takes about 160 MB.
const MOST_BUFFERED: usize = 5_000_000;
/// With its EntryID and BufOvfl, no buffered report is shorter.
const SHORTEST_BUFFERED: usize = 80;
/// A segment needs no more than this besides its one member's octets.
const SEGMENT_HEADING: usize = 128;
/// No request, response or termination of a command is longer.
const COMMAND_PDU: usize = 128;

/// What each message is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Work {
    Associations,
    Reads,
    Commands(ControlModel),
    Reports {
        /// How many a buffered block holds.
        buffer: Option<usize>,
        /// The client's limit, if they come in segments.
        max_pdu: Option<usize>,
    },
}

/// A resolved cell's values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) work: Work,
    pub(crate) size: usize,
    pub(crate) clients: usize,
}

impl Settings {
    /// Collapses the keys that a cell's pattern has no use for, and checks the others.
    pub(super) fn resolve(params: &mut Params) -> Result<(), Objection> {
        let (pattern, is_buffered) =
            (params.get::<Pattern>(&PATTERN)?, params.find(&REPORTING) == Some("buffered"));
        if pattern == Pattern::Throughput && is_buffered {
            return Err(Objection::Unsupported(
                "a buffer takes reports at any rate, so they have no throughput".into(),
            ));
        }
        let is_reporting = matches!(pattern, Pattern::OneWay | Pattern::Throughput);
        let unused = [
            (COMMAND, pattern != Pattern::RoundTrip),
            (Mms::SIZE, pattern == Pattern::RoundTrip && control_model(params).is_some()),
            (REPORTING, !is_reporting),
            (REPORT_BUFFER, !(is_reporting && is_buffered)),
            (MAX_PDU_SIZE, !is_reporting),
        ];
        unused.iter().filter(|(_, is_unused)| *is_unused).for_each(|(key, _)| params.collapse(key));

        match Self::read(params)? {
            Self { work: Work::Reports { buffer: Some(_), .. }, size, .. }
                if size < SHORTEST_BUFFERED =>
            {
                Err(Mms::SIZE.invalid(
                    format!("a buffered report has at least {SHORTEST_BUFFERED} octets"),
                    "raise `size`",
                ))
            }
            Self { work: Work::Reports { buffer: Some(buffer), .. }, clients, .. }
                if buffer * clients > MOST_BUFFERED =>
            {
                let problem = format!(
                    "its clients' buffers hold more than the limit of {MOST_BUFFERED} reports together"
                );
                Err(REPORT_BUFFER.invalid(problem, "lower `report_buffer` or `clients`"))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn read(params: &Params) -> Result<Self, Objection> {
        let size = params.find(&Mms::SIZE).unwrap_or(USUAL_SIZE);
        let work = match params.get(&PATTERN)? {
            Pattern::Handshake => Work::Associations,
            Pattern::RoundTrip => control_model(params).map_or(Work::Reads, Work::Commands),
            Pattern::OneWay | Pattern::Throughput => Work::Reports {
                buffer: params.find(&REPORT_BUFFER),
                max_pdu: params.find(&MAX_PDU_SIZE).filter(|&max_pdu| max_pdu < size),
            },
        };
        Ok(Self { work, size, clients: params.get(&CLIENTS)? })
    }

    /// A server that has a control block or a control for each client.
    pub(super) fn layout(&self) -> Layout {
        let mut layout =
            Layout { buffered_blocks: 0, payloads: self.payloads(), ..Layout::default() };
        match self.work {
            Work::Reports { buffer: Some(buffer), .. } => {
                (layout.buffered_blocks, layout.buffer) = (self.clients, buffer)
            }
            Work::Reports { .. } => {
                layout.unbuffered_blocks = layout.unbuffered_blocks.max(self.clients)
            }
            Work::Commands(model) => layout.controls.extend(vec![model; self.clients - 1]),
            Work::Associations | Work::Reads => {}
        }
        layout
    }

    /// The most octets in each PDU that the server sends one client for a message.
    pub(super) fn pdus(&self) -> Vec<usize> {
        match self.work {
            Work::Associations => Vec::new(),
            Work::Commands(model) => vec![COMMAND_PDU; 1 + usize::from(model.selects())],
            Work::Reports { max_pdu: Some(_), .. } => {
                vec![self.size.div_ceil(self.payloads()) + SEGMENT_HEADING; self.payloads()]
            }
            Work::Reads | Work::Reports { .. } => vec![self.size],
        }
    }

    /// A member is never cut, so the payload is shared among as many as there must be segments.
    pub(super) fn payloads(&self) -> usize {
        match self.work {
            Work::Reports { max_pdu: Some(max_pdu), .. } => {
                self.size.div_ceil(max_pdu - SEGMENT_HEADING)
            }
            _ => 1,
        }
    }
}

fn control_model(params: &Params) -> Option<ControlModel> {
    variant(&COMMAND, &ControlModel::ALL, params.0.get(COMMAND.name)?)
}

/// The place among the server's controls of the one that the client with this number commands.
pub(super) fn control_of(model: ControlModel, client: usize) -> usize {
    if client == 0 { model as usize } else { ControlModel::ALL.len() + client - 1 }
}
