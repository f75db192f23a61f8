use triptime_measure::{Identity, Instant, Stopwatch};

use crate::{Fault, Role};

/// How far a dialogue has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    /// It is being set up.
    Opening,
    /// It is set up, but cannot start a message now.
    Open,
    /// It can.
    Ready,
    /// It has been ended in good order.
    Over,
}

/// What one unit of input came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// Its octets.
    pub used: usize,
    /// What it did for a measured message, if anything.
    pub progress: Option<Progress>,
}

/// How far a measured message has come on one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// More of it is to come: another segment, or another exchange.
    Part,
    /// It has been completed, or asked for and answered.
    Whole(Identity),
    /// It has been completed, and its sender says that messages before it were lost to an overflow.
    WholeAfterOverflow(Identity),
}

/// One end of one connection's protocol. Everything that it wants to send, it appends to `out`.
pub trait Dialogue {
    /// The connection can carry data.
    fn begin(&mut self, out: &mut Vec<u8>);

    /// Handles the first unit of `input`, which is not empty, or returns `None` if that is not all there yet.
    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Step>, Fault>;

    /// Starts a measured message: a server's report, or a client's request.
    fn initiate(
        &mut self,
        identity: Identity,
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(), Fault>;

    /// Begins to end the dialogue in good order.
    fn leave(&mut self, out: &mut Vec<u8>);

    /// How far it has come.
    fn phase(&self) -> Phase;

    /// Whether it holds part of a message, apart from what is left in the input.
    fn is_owed(&self) -> bool {
        false
    }

    /// Whether it is the peer's turn, so that silence is a stall.
    fn awaits_answer(&self) -> bool {
        false
    }

    /// When it has something to send of its own accord.
    fn timer(&self) -> Option<Instant> {
        None
    }

    /// Whether it has more to send as soon as the connection has room.
    fn has_backlog(&self) -> bool {
        false
    }

    /// That time has come, or there is room for some of that backlog.
    fn tick(&mut self, out: &mut Vec<u8>, watch: &mut Stopwatch<'_>) -> Result<(), Fault> {
        let _ = (out, watch);
        Ok(())
    }
}

/// What one end's dialogues have in common.
pub trait Protocol {
    /// A dialogue for a new connection. `number` is the lowest that no other connection of this end
    /// has, so a client that connects again has its old one.
    fn dialogue(&self, role: Role, number: usize) -> Box<dyn Dialogue>;

    /// A measured message is due. Each dialogue that is ready is asked to initiate it next.
    fn announce(&self, identity: Identity, watch: &Stopwatch<'_>) {
        let _ = (identity, watch);
    }

    /// Forgets whatever one connection would pass on to the next.
    fn begin_afresh(&self) {}

    /// How many connections a client may have now, or why it must never connect again.
    fn most_connections(&self) -> Result<usize, String> {
        Ok(usize::MAX)
    }

    /// What it has changed on someone else's server, and not yet put back by leaving in good order.
    fn debt(&self) -> Option<String> {
        None
    }
}
