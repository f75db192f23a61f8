//! What GOOSE and Sampled Values each supply. Neither knows how its PDUs travel.

use triptime_measure::{Heard, Identity, Nanos, Refusal, Stopwatch};
use triptime_plugin::Details;
use triptime_wire::envelope::{AppId, Label, Service};

/// Which of a cell's streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the publisher.
    Out,
    /// From the reflector with this index.
    Back(usize),
    /// Beside the measured one.
    Background,
}

/// Which message to encode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// The one that the publication is at.
    Current,
    /// The one after it, for a forgery. The next genuine message then has the forgery's counters,
    /// and shows that it left no mark.
    Next,
}

/// The sending half of a stream.
pub trait Publication {
    /// Moves on to a new message.
    fn advance(&mut self, watch: &Stopwatch<'_>);

    /// Moves on to a message that repeats an accepted PDU. It takes that one's identity, so that
    /// the publisher can pair the two even after a loss.
    fn echo(&mut self, pdu: &[u8], watch: &Stopwatch<'_>);

    /// Goes on from a message that an earlier cell sent under the same names.
    fn continue_from(&mut self, last: Identity);

    /// What the protocol calls a message.
    fn identity(&self, message: Message) -> Identity;

    /// How many frames a message has.
    fn frames(&self) -> usize {
        1
    }

    /// A frame's stream.
    fn label(&self, frame: usize) -> Label;

    /// Appends a frame's PDU.
    fn encode(&self, message: Message, frame: usize, out: &mut Vec<u8>);

    /// How long after its last transmission the message is to be sent again.
    fn gap(&self) -> Option<Nanos> {
        None
    }

    /// Moves on to the message's next retransmission.
    fn repeat(&mut self) {}
}

/// The receiving half of a stream.
pub(crate) trait Subscription {
    fn covers(&self, service: Service, appid: AppId) -> bool;

    /// Decodes and judges an authentic PDU. A retransmission of the known state yields nothing,
    /// and a refusal changes nothing.
    fn accept(
        &mut self,
        label: Label,
        pdu: &[u8],
        watch: &Stopwatch<'_>,
    ) -> Result<Option<Heard>, Refusal>;

    /// The message that a refused PDU says it is.
    fn claim(&self, pdu: &[u8]) -> Option<Identity>;

    /// A parked publisher was silent on purpose.
    fn resume(&mut self) {}

    fn evidence(&self) -> Details {
        Details::new()
    }
}
