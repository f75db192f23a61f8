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
    /// The measured message that it completed or asked for, if any.
    pub message: Option<Identity>,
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

    /// That time has come.
    fn tick(&mut self, out: &mut Vec<u8>, watch: &mut Stopwatch<'_>) -> Result<(), Fault> {
        let _ = (out, watch);
        Ok(())
    }
}

/// What one end's dialogues have in common.
pub trait Protocol {
    /// A dialogue for a new connection.
    fn dialogue(&self, role: Role) -> Box<dyn Dialogue>;

    /// What it has changed on someone else's server, and not yet put back by leaving in good order.
    fn debt(&self) -> Option<String> {
        None
    }
}
