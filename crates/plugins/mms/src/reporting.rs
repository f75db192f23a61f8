//! A report control block (IEC 61850-7-2), buffered or not. Its attributes live in the model.

use std::time::Duration;

use triptime_measure::{Instant, Nanos};
use triptime_wire::data::Value;
use triptime_wire::mms::AccessError;
use triptime_wire::mms::report::{Entry, Member, Outgoing, entry_time, leading_bits, trigger};
use triptime_wire::mms::response::Outcome;

use self::Attribute::{
    BufTm, ConfRev, DatSet, EntryId, Gi, IntgPd, OptFlds, PurgeBuf, Resv, RptEna, RptId, SqNum,
    TimeOfEntry, TrgOps,
};
use crate::model::{Model, Variable};
use crate::report_buffer::{Event, ReportBuffer, State};

/// An unbuffered block sends at once. It holds no more than one request can ask for.
const UNBUFFERED_ROOM: usize = 16;

/// Tells one association from the others that exist at the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner(pub(crate) usize);

/// When something happens, and what the data set holds then.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) now: Instant,
    /// Since 1970.
    pub(crate) wall: Duration,
    pub(crate) state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Attribute {
    RptId,
    RptEna,
    Resv,
    DatSet,
    ConfRev,
    OptFlds,
    BufTm,
    SqNum,
    TrgOps,
    IntgPd,
    Gi,
    PurgeBuf,
    EntryId,
    TimeOfEntry,
}

/// In the order of the variants.
const ATTRIBUTES: [(Attribute, &str); 14] = [
    (RptId, "RptID"),
    (RptEna, "RptEna"),
    (Resv, "Resv"),
    (DatSet, "DatSet"),
    (ConfRev, "ConfRev"),
    (OptFlds, "OptFlds"),
    (BufTm, "BufTm"),
    (SqNum, "SqNum"),
    (TrgOps, "TrgOps"),
    (IntgPd, "IntgPd"),
    (Gi, "GI"),
    (PurgeBuf, "PurgeBuf"),
    (EntryId, "EntryID"),
    (TimeOfEntry, "TimeOfEntry"),
];

pub(crate) struct ControlBlock {
    /// Its structure, which its attributes follow.
    pub(crate) variable: Variable,
    /// Those that its kind has.
    attributes: [Option<Variable>; ATTRIBUTES.len()],
    pub(crate) is_buffered: bool,
    pub(crate) owner: Option<Owner>,
    /// When the change that is being held back for BufTm must go.
    held_until: Option<Instant>,
    integrity_at: Option<Instant>,
    buffer: ReportBuffer,
}

impl ControlBlock {
    /// `buffer` is how many entries it holds, if it is buffered.
    pub(crate) fn new(model: &Model, item: &str, buffer: Option<usize>) -> Self {
        Self {
            variable: model.known(item),
            attributes: ATTRIBUTES.map(|(_, name)| model.find(&format!("{item}${name}"))),
            is_buffered: buffer.is_some(),
            owner: None,
            held_until: None,
            integrity_at: None,
            buffer: ReportBuffer::new(buffer.unwrap_or(UNBUFFERED_ROOM)),
        }
    }

    pub(crate) fn is_enabled(&self, model: &Model) -> bool {
        self.number(model, RptEna) == 1
    }

    pub(crate) fn next_sequence(&self, model: &Model) -> u16 {
        self.number(model, SqNum) as u16
    }

    /// Writes one of its attributes, or returns `None` if `variable` is none of them. The value has
    /// the attribute's type.
    pub(crate) fn write(
        &mut self,
        model: &mut Model,
        by: Owner,
        variable: Variable,
        value: &Value,
        at: Moment,
    ) -> Option<Outcome<()>> {
        let (attribute, _) =
            ATTRIBUTES[self.attributes.iter().position(|&own| own == Some(variable))?];
        let (enabled, set) = (self.is_enabled(model), *value == Value::Boolean(true));
        let refusal = match attribute {
            _ if self.owner.is_some_and(|owner| owner != by) => {
                Some(AccessError::TEMPORARILY_UNAVAILABLE)
            }
            ConfRev | SqNum | TimeOfEntry => Some(AccessError::DENIED),
            DatSet if value != model.value(variable) => Some(AccessError::VALUE_INVALID),
            // One Write can name it a thousand times.
            Gi if !self.is_buffered && self.buffer.unsent() >= UNBUFFERED_ROOM / 2 => {
                Some(AccessError::TEMPORARILY_UNAVAILABLE)
            }
            RptEna | Gi => None,
            _ if enabled => Some(AccessError::TEMPORARILY_UNAVAILABLE),
            EntryId => (!self.resume_after(value)).then_some(AccessError::VALUE_INVALID),
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Some(Err(refusal));
        }

        // Writing anything reserves the block.
        self.owner = Some(by);
        self.set(model, Resv, Value::Boolean(true));
        match attribute {
            Resv if !set => self.release(model),
            RptEna if set != enabled => self.enable(model, set, at),
            Gi if set && enabled && self.wants(model, trigger::INTERROGATION) => {
                self.report_all(trigger::INTERROGATION, at)
            }
            PurgeBuf if set => self.purge(),
            RptEna | Gi | PurgeBuf => {}
            // What it holds was gathered under the old setting.
            RptId | BufTm | TrgOps | IntgPd if value != model.value(variable) => {
                self.purge();
                model.value_mut(variable).clone_from(value);
            }
            _ => model.value_mut(variable).clone_from(value),
        }
        Some(Ok(()))
    }

    /// Disables it, and frees it for another client. A buffered one goes on gathering changes.
    pub(crate) fn release(&mut self, model: &mut Model) {
        (self.owner, self.integrity_at) = (None, None);
        if !self.is_buffered {
            self.purge();
        }
        for attribute in [RptEna, Resv] {
            self.set(model, attribute, Value::Boolean(false));
        }
    }

    pub(crate) fn purge(&mut self) {
        self.held_until = None;
        self.buffer.purge();
    }

    /// A value that is held back must go before it changes again.
    pub(crate) fn flush(&mut self, at: Moment) {
        if self.held_until.take().is_some() {
            self.report(trigger::DATA_CHANGE, at);
        }
    }

    /// The members have changed.
    pub(crate) fn changed(&mut self, model: &Model, at: Moment) {
        let gathers = self.is_buffered || (self.owner.is_some() && self.is_enabled(model));
        if gathers && self.wants(model, trigger::DATA_CHANGE) {
            self.held_until = Some(at.now + Nanos::millis(self.number(model, BufTm)));
            self.tick(model, at);
        }
    }

    /// Whether it has reports for its owner.
    pub(crate) fn has_unsent(&self, model: &Model) -> bool {
        self.buffer.unsent() > 0 && (!self.is_buffered || self.is_enabled(model))
    }

    /// When it next has a report of its own accord.
    pub(crate) fn timer(&self) -> Option<Instant> {
        self.held_until.into_iter().chain(self.integrity_at).min()
    }

    pub(crate) fn tick(&mut self, model: &Model, at: Moment) {
        if self.held_until.is_some_and(|until| until <= at.now) {
            self.flush(at);
        }
        if let Some(due) = self.integrity_at.filter(|&due| due <= at.now) {
            let period = Nanos::millis(self.number(model, IntgPd));
            // It keeps its rhythm, but does not make up for periods that a stall has swallowed.
            self.integrity_at =
                Some(if due + period > at.now { due + period } else { at.now + period });
            self.report_all(trigger::INTEGRITY, at);
        }
    }

    /// Takes its next report out of its buffer. `members` gives the data set as it was then.
    pub(crate) fn next_report<'a>(
        &mut self,
        model: &'a mut Model,
        members: impl FnOnce(State) -> &'a [Member],
    ) -> Option<Outgoing<'a>> {
        let (Event { state, reason, time }, number, follows_overflow) =
            self.has_unsent(model).then(|| self.buffer.take_next()).flatten()?;
        let entry =
            self.is_buffered.then_some(Entry { id: number.to_be_bytes(), follows_overflow });
        let sequence = self.next_sequence(model);
        let wrap = if self.is_buffered { 1 << 16 } else { 1 << 8 };
        self.set(model, SqNum, Value::Unsigned((u64::from(sequence) + 1) % wrap));
        if let Some((entry, place)) = entry.zip(self.attributes[EntryId as usize]) {
            self.set(model, TimeOfEntry, entry_time(time));
            if let Value::OctetString(octets) = model.value_mut(place) {
                entry.id[..].clone_into(octets);
            }
        }

        let model = &*model;
        let text = |attribute| match self.value(model, attribute) {
            Some(Value::VisibleString(octets)) => &octets[..],
            _ => &[],
        };
        Some(Outgoing {
            id: text(RptId),
            options: self.number(model, OptFlds) as u16,
            sequence,
            time,
            data_set: text(DatSet),
            entry,
            conf_rev: self.number(model, ConfRev) as u32,
            segment: None,
            members: members(state),
            reason,
        })
    }

    fn resume_after(&mut self, entry_id: &Value) -> bool {
        let Value::OctetString(octets) = entry_id else { return false };
        octets[..].try_into().is_ok_and(|id| self.buffer.resume_after(u64::from_be_bytes(id)))
    }

    fn enable(&mut self, model: &mut Model, on: bool, at: Moment) {
        self.set(model, RptEna, Value::Boolean(on));
        self.set(model, SqNum, Value::Unsigned(0));
        let period = Some(self.number(model, IntgPd))
            .filter(|&period| on && period > 0 && self.wants(model, trigger::INTEGRITY));
        self.integrity_at = period.map(|millis| at.now + Nanos::millis(millis));
        self.held_until.take_if(|_| !self.is_buffered);
    }

    fn report_all(&mut self, reason: u8, at: Moment) {
        self.flush(at);
        self.report(reason, at);
    }

    fn report(&mut self, reason: u8, at: Moment) {
        self.buffer.push(Event { state: at.state, reason, time: at.wall });
    }

    fn wants(&self, model: &Model, trigger: u8) -> bool {
        (self.number(model, TrgOps) >> 8) as u8 & trigger != 0
    }

    fn number(&self, model: &Model, attribute: Attribute) -> u64 {
        match self.value(model, attribute) {
            Some(Value::Boolean(flag)) => (*flag).into(),
            Some(Value::Unsigned(number)) => *number,
            Some(Value::BitString { octets, .. }) => leading_bits(octets).into(),
            _ => 0,
        }
    }

    fn value<'a>(&self, model: &'a Model, attribute: Attribute) -> Option<&'a Value> {
        Some(model.value(self.attributes[attribute as usize]?))
    }

    /// Does nothing if its kind lacks the attribute.
    fn set(&self, model: &mut Model, attribute: Attribute, value: Value) {
        if let Some(place) = self.attributes[attribute as usize] {
            *model.value_mut(place) = value;
        }
    }
}
