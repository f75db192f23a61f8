//! An unbuffered report control block (IEC 61850-7-2). Its attributes live in the model.

use std::time::Duration;

use triptime_measure::{Instant, Nanos};
use triptime_wire::data::Value;
use triptime_wire::mms::report::{Member, Outgoing, leading_bits, trigger};
use triptime_wire::mms::response::Outcome;
use triptime_wire::mms::{AccessError, Name};

use crate::model::{DOMAIN, MEMBERS, Model, Variable};

/// Tells one association from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Owner(pub(crate) u64);

/// The monotonic time, and the time since 1970.
#[derive(Clone, Copy)]
pub(crate) struct Moment(pub(crate) Instant, pub(crate) Duration);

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
}

use Attribute::{BufTm, ConfRev, DatSet, Gi, IntgPd, OptFlds, Resv, RptEna, RptId, SqNum, TrgOps};

const ATTRIBUTES: [Attribute; 11] =
    [RptId, RptEna, Resv, DatSet, ConfRev, OptFlds, BufTm, SqNum, TrgOps, IntgPd, Gi];

pub(crate) struct ControlBlock {
    /// Its structure, which its attributes follow.
    variable: Variable,
    members: [Variable; MEMBERS.len()],
    pub(crate) owner: Option<Owner>,
    /// When the change that is being held back for BufTm must go.
    held_until: Option<Instant>,
    integrity_at: Option<Instant>,
    /// Whole PDUs that its owner has yet to send.
    pub(crate) queue: Vec<u8>,
}

impl ControlBlock {
    pub(crate) fn new(model: &Model, name: &str) -> Self {
        let (variable, members) =
            (model.known(&format!("LLN0$RP${name}")), MEMBERS.map(|member| model.known(member)));
        Self {
            variable,
            members,
            owner: None,
            held_until: None,
            integrity_at: None,
            queue: Vec::new(),
        }
    }

    pub(crate) fn is_enabled(&self, model: &Model) -> bool {
        self.number(model, RptEna) == 1
    }

    pub(crate) fn next_sequence(&self, model: &Model) -> u8 {
        self.number(model, SqNum) as u8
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
        let attribute = *ATTRIBUTES.get(variable.0.checked_sub(self.variable.0 + 1)?)?;
        let (enabled, set) = (self.is_enabled(model), *value == Value::Boolean(true));
        let refusal = match attribute {
            _ if self.owner.is_some_and(|owner| owner != by) => {
                Some(AccessError::TEMPORARILY_UNAVAILABLE)
            }
            ConfRev | SqNum => Some(AccessError::DENIED),
            DatSet if value != model.value(variable) => Some(AccessError::VALUE_INVALID),
            // One Write can name it a thousand times.
            Gi if self.queue.len() > crate::MAX_PDU => Some(AccessError::TEMPORARILY_UNAVAILABLE),
            RptEna | Gi => None,
            _ => enabled.then_some(AccessError::TEMPORARILY_UNAVAILABLE),
        };
        if let Some(refusal) = refusal {
            return Some(Err(refusal));
        }

        // Writing anything reserves the block.
        self.owner = Some(by);
        *model.value_mut(self.place(Resv)) = Value::Boolean(true);
        match attribute {
            Resv if !set => self.release(model),
            RptEna if set != enabled => self.enable(model, set, at),
            Gi if set && enabled && self.wants(model, trigger::INTERROGATION) => {
                self.report_all(model, trigger::INTERROGATION, at)
            }
            RptEna | Gi => {}
            _ => model.value_mut(variable).clone_from(value),
        }
        Some(Ok(()))
    }

    /// Disables it, and frees it for another client.
    pub(crate) fn release(&mut self, model: &mut Model) {
        (self.owner, self.held_until, self.integrity_at) = (None, None, None);
        self.queue.clear();
        for attribute in [RptEna, Resv] {
            *model.value_mut(self.place(attribute)) = Value::Boolean(false);
        }
    }

    /// A value that is held back must go before it changes again.
    pub(crate) fn flush(&mut self, model: &mut Model, at: Moment) {
        if self.held_until.take().is_some() {
            self.report(model, trigger::DATA_CHANGE, at);
        }
    }

    /// The members have changed.
    pub(crate) fn changed(&mut self, model: &mut Model, at: Moment) {
        if self.is_enabled(model) && self.wants(model, trigger::DATA_CHANGE) {
            self.held_until = Some(at.0 + Nanos::millis(self.number(model, BufTm)));
            self.tick(model, at);
        }
    }

    pub(crate) fn timer(&self) -> Option<Instant> {
        let waiting = (!self.queue.is_empty()).then_some(Instant::ORIGIN);
        [waiting, self.held_until, self.integrity_at].into_iter().flatten().min()
    }

    pub(crate) fn has_timer_due(&self, now: Instant) -> bool {
        [self.held_until, self.integrity_at].into_iter().flatten().any(|due| due <= now)
    }

    pub(crate) fn tick(&mut self, model: &mut Model, at: Moment) {
        if self.held_until.is_some_and(|until| until <= at.0) {
            self.flush(model, at);
        }
        if let Some(due) = self.integrity_at.filter(|&due| due <= at.0) {
            let period = Nanos::millis(self.number(model, IntgPd));
            // It keeps its rhythm, but does not make up for periods that a stall has swallowed.
            self.integrity_at =
                Some(if due + period > at.0 { due + period } else { at.0 + period });
            self.report_all(model, trigger::INTEGRITY, at);
        }
    }

    fn enable(&mut self, model: &mut Model, on: bool, at: Moment) {
        *model.value_mut(self.place(RptEna)) = Value::Boolean(on);
        *model.value_mut(self.place(SqNum)) = Value::Unsigned(0);
        let period = Some(self.number(model, IntgPd))
            .filter(|&period| on && period > 0 && self.wants(model, trigger::INTEGRITY));
        (self.held_until, self.integrity_at) =
            (None, period.map(|millis| at.0 + Nanos::millis(millis)));
    }

    fn report_all(&mut self, model: &mut Model, reason: u8, at: Moment) {
        self.flush(model, at);
        self.report(model, reason, at);
    }

    fn report(&mut self, model: &mut Model, reason: u8, at: Moment) {
        let members = [0, 1].map(|index| Member {
            name: Name { domain: DOMAIN, item: MEMBERS[index] },
            value: model.value(self.members[index]),
            reason,
        });
        let octets = |attribute| match model.value(self.place(attribute)) {
            Value::VisibleString(octets) => &octets[..],
            _ => &[],
        };
        let (options, sequence) = (self.number(model, OptFlds) as u16, self.next_sequence(model));
        let (id, data_set, conf_rev) =
            (octets(RptId), octets(DatSet), self.number(model, ConfRev) as u32);
        Outgoing { id, options, sequence, time: at.1, data_set, conf_rev, members: &members }
            .encode(&mut self.queue);
        *model.value_mut(self.place(SqNum)) = Value::Unsigned(sequence.wrapping_add(1).into());
    }

    fn wants(&self, model: &Model, trigger: u8) -> bool {
        (self.number(model, TrgOps) >> 8) as u8 & trigger != 0
    }

    fn number(&self, model: &Model, attribute: Attribute) -> u64 {
        match model.value(self.place(attribute)) {
            Value::Boolean(flag) => (*flag).into(),
            Value::Unsigned(number) => *number,
            Value::BitString { octets, .. } => leading_bits(octets).into(),
            _ => 0,
        }
    }

    fn place(&self, attribute: Attribute) -> Variable {
        Variable(self.variable.0 + 1 + attribute as usize)
    }
}
