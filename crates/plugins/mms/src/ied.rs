//! What all of a server's associations share: the variables and the report control blocks.

use std::time::Duration;

use triptime_measure::{Instant, Stopwatch};
use triptime_wire::data::Value;
use triptime_wire::mms::AccessError;
use triptime_wire::mms::response::Outcome;

use crate::model::{BLOCKS, COUNTER, Model, PAYLOAD, SETTING, Variable};
use crate::reporting::{ControlBlock, Moment, Owner};

/// The server's device.
pub struct Ied {
    pub(crate) model: Model,
    blocks: Vec<ControlBlock>,
    counter: Variable,
    payload: Variable,
    associations: u64,
}

impl Default for Ied {
    fn default() -> Self {
        let model = Model::new();
        let blocks = BLOCKS.iter().map(|name| ControlBlock::new(&model, name)).collect();
        Self {
            blocks,
            counter: model.known(COUNTER),
            payload: model.known(PAYLOAD),
            model,
            associations: 0,
        }
    }
}

impl Ied {
    /// Changes both members of the data set, and so triggers reports.
    pub fn change(&mut self, count: u32, payload_len: usize, watch: &Stopwatch<'_>) {
        let at = Moment(watch.last(), watch.wall());
        self.blocks.iter_mut().for_each(|block| block.flush(&mut self.model, at));
        *self.model.value_mut(self.counter) = Value::Integer(count.into());
        self.fill_payload(payload_len, count as u8);
        let owned = self.blocks.iter_mut().filter(|block| block.owner.is_some());
        owned.for_each(|block| block.changed(&mut self.model, at));
    }

    pub(crate) fn fill_payload(&mut self, len: usize, with: u8) {
        if let Value::OctetString(octets) = self.model.value_mut(self.payload) {
            octets.clear();
            octets.resize(len, with);
        }
    }

    pub(crate) fn new_owner(&mut self) -> Owner {
        self.associations += 1;
        Owner(self.associations)
    }

    pub(crate) fn write(
        &mut self,
        by: Owner,
        variable: Variable,
        value: &Value,
        at: Moment,
    ) -> Outcome<()> {
        if !self.model.type_of(variable).admits(value) {
            return Err(AccessError::TYPE_INCONSISTENT);
        }
        if variable == self.model.known(SETTING) {
            self.model.value_mut(variable).clone_from(value);
            return Ok(());
        }
        let written = self
            .blocks
            .iter_mut()
            .find_map(|block| block.write(&mut self.model, by, variable, value, at));
        written.unwrap_or(Err(AccessError::DENIED))
    }

    /// The next SqNum of the first block that `owner` has enabled.
    pub(crate) fn subscription(&self, owner: Owner) -> Option<u8> {
        self.owned(owner)
            .find(|block| block.is_enabled(&self.model))
            .map(|block| block.next_sequence(&self.model))
    }

    pub(crate) fn timer(&self, owner: Owner) -> Option<Instant> {
        self.owned(owner).filter_map(ControlBlock::timer).min()
    }

    /// Hands `send` the queue of each of `owner`'s blocks, with what has fallen due by `now`.
    pub(crate) fn drain<E>(
        &mut self,
        owner: Owner,
        now: Instant,
        wall: impl Fn() -> Duration,
        mut send: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        for block in self.blocks.iter_mut().filter(|block| block.owner == Some(owner)) {
            if block.has_timer_due(now) {
                block.tick(&mut self.model, Moment(now, wall()));
            }
            send(&block.queue)?;
            block.queue.clear();
        }
        Ok(())
    }

    pub(crate) fn release(&mut self, owner: Owner) {
        let owned = self.blocks.iter_mut().filter(|block| block.owner == Some(owner));
        owned.for_each(|block| block.release(&mut self.model));
    }

    fn owned(&self, owner: Owner) -> impl Iterator<Item = &ControlBlock> {
        self.blocks.iter().filter(move |block| block.owner == Some(owner))
    }
}
