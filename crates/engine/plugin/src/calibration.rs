//! How `triptime calibrate` times a plug-in's cryptography without a network.

use triptime_measure::Clock;

use crate::{Result, Scheme};

/// The schemes of one family of plug-ins.
pub trait Calibration: Send + Sync {
    /// The schemes that are timed unless others are asked for.
    fn usual_schemes(&self) -> Result<Vec<Scheme>>;

    /// The sizes at which they are timed, in rising order.
    fn usual_sizes(&self) -> &'static [usize];

    /// The longest message that it can rehearse with a scheme.
    fn longest(&self, scheme: &Scheme) -> usize;

    /// Whether a scheme is one of its family.
    fn knows(&self, scheme: &Scheme) -> bool;

    /// Makes the keys and both ends of a scheme that it knows, for messages of this size.
    fn rehearse(&self, scheme: &Scheme, octets: usize) -> Result<Box<dyn Rehearsal>>;
}

/// Both ends of a scheme on one thread. They run the code that a cell would, and charge their work
/// to the clock in the same way.
pub trait Rehearsal {
    /// Does the sender's work on a new message, or a whole handshake.
    fn send(&mut self, clock: &dyn Clock) -> Result<()>;

    /// Does the receiver's work on that message, and fails unless it is accepted.
    fn receive(&mut self, clock: &dyn Clock) -> Result<()>;
}
