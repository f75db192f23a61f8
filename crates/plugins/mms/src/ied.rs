//! What all of a server's associations share: the variables, the report control blocks and the controls.

use std::time::Duration;

use triptime_measure::{Instant, Stopwatch};
use triptime_wire::data::Value;
use triptime_wire::mms::AccessError;
use triptime_wire::mms::report::{Member, Outgoing};
use triptime_wire::mms::response::Outcome;

use crate::control::{ControlObject, Notices};
use crate::model::{DOMAIN, Layout, Model, SETTING, Variable, block_item, control_name};
use crate::report_buffer::State;
use crate::reporting::{ControlBlock, Moment, Owner};

/// The server's device.
pub struct Ied {
    pub(crate) model: Model,
    /// The names of the data set's members.
    pub(crate) members: Vec<String>,
    member_variables: Vec<Variable>,
    state: State,
    /// The data set as it was for the last report, which may have come out of a buffer.
    reported: (State, Vec<Member>),
    /// These two are in the order of their variables.
    blocks: Vec<ControlBlock>,
    controls: Vec<ControlObject>,
    /// For each owner, the places of the blocks that it has written to.
    written: Vec<Vec<usize>>,
    /// The owners whose associations have ended.
    spare_owners: Vec<Owner>,
    /// What is to go with the response to the request that is being answered.
    pub(crate) notices: Notices,
}

impl Default for Ied {
    fn default() -> Self {
        Self::new(&Layout::default())
    }
}

/// The data set of a layout, with these values.
pub(crate) fn data_set(layout: &Layout, state: State) -> Vec<Member> {
    let member = |item| Member {
        reference: format!("{DOMAIN}/{item}"),
        value: Value::OctetString(Vec::new()),
    };
    let mut members = Vec::from_iter(layout.members().into_iter().map(member));
    for (place, member) in members.iter_mut().enumerate() {
        fill(&mut member.value, place, layout.payloads, state);
    }
    members
}

/// Gives the member at this place its value. The first is the counter, and the others share the payload.
fn fill(value: &mut Value, place: usize, payloads: usize, State { count, payload_len }: State) {
    match value {
        Value::OctetString(octets) if place > 0 => {
            octets.clear();
            octets.resize((payload_len as usize + payloads - place) / payloads, count as u8);
        }
        counter => *counter = Value::Integer(count.into()),
    }
}

impl Ied {
    pub(crate) fn new(layout: &Layout) -> Self {
        let (model, members) = (Model::new(layout), layout.members());
        let block = |buffer: Option<usize>, place| {
            ControlBlock::new(&model, &block_item(buffer.is_some(), place), buffer)
        };
        let unbuffered = (0..layout.unbuffered_blocks).map(|place| block(None, place));
        let buffered = (0..layout.buffered_blocks).map(|place| block(Some(layout.buffer), place));
        let control = |(place, &control_model)| {
            ControlObject::new(&model, &control_name(place), control_model)
        };
        Self {
            member_variables: members.iter().map(|item| model.known(item)).collect(),
            members,
            state: State::default(),
            reported: (State::default(), data_set(layout, State::default())),
            blocks: unbuffered.chain(buffered).collect(),
            controls: layout.controls.iter().enumerate().map(control).collect(),
            written: Vec::new(),
            spare_owners: Vec::new(),
            notices: Notices::default(),
            model,
        }
    }

    /// Changes every member of the data set, and so triggers reports.
    pub fn change(&mut self, count: u32, payload_len: usize, watch: &Stopwatch<'_>) {
        let before = self.moment(watch.last(), watch.wall());
        self.blocks.iter_mut().for_each(|block| block.flush(before));
        self.set_state(State { count, payload_len: payload_len as u32 });
        let after = Moment { state: self.state, ..before };
        self.blocks.iter_mut().for_each(|block| block.changed(&self.model, after));
    }

    /// Gives the data set values without any report.
    pub(crate) fn set_state(&mut self, state: State) {
        self.state = state;
        for (place, &variable) in self.member_variables.iter().enumerate() {
            fill(self.model.value_mut(variable), place, self.members.len() - 1, state);
        }
    }

    /// Empties every block's buffer.
    pub(crate) fn purge(&mut self) {
        self.blocks.iter_mut().for_each(ControlBlock::purge);
    }

    pub(crate) fn moment(&self, now: Instant, wall: Duration) -> Moment {
        Moment { now, wall, state: self.state }
    }

    pub(crate) fn new_owner(&mut self) -> Owner {
        self.spare_owners.pop().unwrap_or_else(|| {
            self.written.push(Vec::new());
            Owner(self.written.len() - 1)
        })
    }

    /// Appends a variable's value. Returns whether reading it was an attempt to select a control.
    pub(crate) fn read(
        &mut self,
        by: Owner,
        variable: Variable,
        now: Instant,
        out: &mut Vec<u8>,
    ) -> bool {
        let control = last_before(&self.controls, variable, |control| control.variable);
        let selected = control.and_then(|place| self.controls[place].read(by, variable, now));
        match &selected {
            Some(reference) => reference.encode(out),
            None => self.model.encode(variable, out),
        }
        selected.is_some()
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
        let control = last_before(&self.controls, variable, |control| control.variable);
        let commanded = control.and_then(|place| {
            self.controls[place].write(
                &mut self.model,
                (by, variable, value),
                at,
                &mut self.notices,
            )
        });
        commanded
            .or_else(|| self.write_to_block(by, variable, value, at))
            .unwrap_or(Err(AccessError::DENIED))
    }

    fn write_to_block(
        &mut self,
        by: Owner,
        variable: Variable,
        value: &Value,
        at: Moment,
    ) -> Option<Outcome<()>> {
        let place = last_before(&self.blocks, variable, |block| block.variable)?;
        if !self.written[by.0].contains(&place) {
            self.written[by.0].push(place);
        }
        self.blocks[place].write(&mut self.model, by, variable, value, at)
    }

    /// Whether `owner` has enabled a block.
    pub(crate) fn has_subscribed(&self, owner: Owner) -> bool {
        self.owned(owner).any(|block| block.is_enabled(&self.model))
    }

    /// The next SqNum of the first block that anyone has enabled.
    pub(crate) fn next_sequence(&self) -> Option<u16> {
        let enabled = self.blocks.iter().find(|block| block.is_enabled(&self.model));
        enabled.map(|block| block.next_sequence(&self.model))
    }

    /// When `owner` next has a report to send, apart from a buffer's backlog.
    pub(crate) fn timer(&self, owner: Owner) -> Option<Instant> {
        let timer = |block: &ControlBlock| match !block.is_buffered && block.has_unsent(&self.model)
        {
            true => Some(Instant::ORIGIN),
            false => block.timer(),
        };
        self.owned(owner).filter_map(timer).min()
    }

    pub(crate) fn has_backlog(&self, owner: Owner) -> bool {
        self.owned(owner).any(|block| block.is_buffered && block.has_unsent(&self.model))
    }

    /// Hands `send` each report that `owner`'s blocks have by `now`. It returns whether there is room
    /// for more. If not, a buffered block keeps the rest.
    pub(crate) fn drain<E>(
        &mut self,
        owner: Owner,
        now: Instant,
        wall: impl Fn() -> Duration,
        mut send: impl FnMut(Outgoing<'_>) -> Result<bool, E>,
    ) -> Result<(), E> {
        for &place in &self.written[owner.0] {
            let block = &mut self.blocks[place];
            if block.owner != Some(owner) {
                continue;
            }
            if block.timer().is_some_and(|due| due <= now) {
                block.tick(&self.model, Moment { now, wall: wall(), state: self.state });
            }
            loop {
                let reported = &mut self.reported;
                let Some(report) =
                    block.next_report(&mut self.model, |state| recall(reported, state))
                else {
                    break;
                };
                if !send(report)? && block.is_buffered {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Frees whatever an association has reserved or selected.
    pub(crate) fn release(&mut self, owner: Owner) {
        for place in self.written[owner.0].drain(..) {
            if self.blocks[place].owner == Some(owner) {
                self.blocks[place].release(&mut self.model);
            }
        }
        self.controls.iter_mut().for_each(|control| control.release(owner));
    }

    /// Another association may now be this owner.
    pub(crate) fn retire(&mut self, owner: Owner) {
        self.release(owner);
        self.spare_owners.push(owner);
    }

    fn owned(&self, owner: Owner) -> impl Iterator<Item = &ControlBlock> {
        let written = self.written[owner.0].iter().map(|&place| &self.blocks[place]);
        written.filter(move |block| block.owner == Some(owner))
    }
}

/// The data set as it was in this state.
fn recall((held, members): &mut (State, Vec<Member>), state: State) -> &[Member] {
    if std::mem::replace(held, state) != state {
        let payloads = members.len() - 1;
        members
            .iter_mut()
            .enumerate()
            .for_each(|(place, member)| fill(&mut member.value, place, payloads, state));
    }
    members
}

/// The place of the only one of `structures` that `variable` can be within.
fn last_before<T>(
    structures: &[T],
    variable: Variable,
    own: impl Fn(&T) -> Variable,
) -> Option<usize> {
    structures.partition_point(|structure| own(structure) < variable).checked_sub(1)
}
