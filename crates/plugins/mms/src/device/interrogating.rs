//! Reports, from one control block that it borrows and gives back.
//!
//! A server drops a reservation and disables the block when the association ends, however it does.
//! Only TrgOps would outlast that, so it is changed only if it must be, and is remembered until the
//! server has confirmed that it has the old value again.

use std::cell::Cell;
use std::collections::VecDeque;
use std::rc::Rc;

use triptime_measure::{Identity, Refusal, Stopwatch};
use triptime_stream::{Dialogue, Fault, Phase, Progress, Protocol, Role, Step};
use triptime_wire::data::{Data, Value};
use triptime_wire::mms::report::trigger::INTERROGATION;
use triptime_wire::mms::report::{leading_bits, option, triggers_value};
use triptime_wire::mms::response::{Outcome, Results};
use triptime_wire::mms::{Access, Request, Response, Variables};

use super::reference::{Reference, describe};
use crate::{Calling, Client, Incoming};

const ENABLED: &str = "RptEna";
const RESERVED: &str = "Resv";
const TRIGGERS: &str = "TrgOps";
const INVOKE_ID: u32 = 1;

pub(super) struct Borrowing {
    calling: Calling,
    block: Reference,
    /// TrgOps as it was, while it may be otherwise.
    owed: Rc<Cell<Option<u8>>>,
}

impl Borrowing {
    pub(super) fn new(calling: Calling, block: Reference) -> Self {
        Self { calling, block, owed: Rc::default() }
    }
}

impl Protocol for Borrowing {
    fn dialogue(&self, _: Role, _: usize) -> Box<dyn Dialogue> {
        let (mut interrogation, mut yes) = (Vec::new(), Vec::new());
        self.block.encode(Some("GI"), &mut interrogation);
        Value::Boolean(true).encode(&mut yes);
        Box::new(Interrogator {
            client: Client::new(self.calling.clone()),
            block: self.block.clone(),
            owed: self.owed.clone(),
            is_first_to_owe: self.owed.get().is_none(),
            stage: Stage::Looking,
            writes: VecDeque::new(),
            undoing: Vec::new(),
            failure: None,
            interrogation: [interrogation, yes],
            asked: None,
        })
    }

    fn most_connections(&self) -> Result<usize, String> {
        self.calling.most_connections()
    }

    fn debt(&self) -> Option<String> {
        let bits = self.owed.get()? >> 2;
        Some(format!(
            "{}${TRIGGERS} could NOT be restored; set it to the bits {bits:06b} by hand",
            self.block
        ))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    Looking,
    Enabling,
    Enabled,
    Restoring,
}

struct Interrogator {
    client: Client,
    block: Reference,
    owed: Rc<Cell<Option<u8>>>,
    /// Otherwise an earlier association may have changed it.
    is_first_to_owe: bool,
    stage: Stage,
    /// One at a time, since not every server takes more. The first has been sent.
    writes: VecDeque<(&'static str, Value)>,
    /// What undoes those of enabling that have succeeded, in their order.
    undoing: Vec<(&'static str, Value)>,
    /// Why enabling was given up.
    failure: Option<Fault>,
    /// GI's name and its value, encoded.
    interrogation: [Vec<u8>; 2],
    asked: Option<Identity>,
}

/// What the block holds.
struct Found {
    is_taken: bool,
    can_be_reserved: bool,
    triggers: u8,
    gives_reasons: bool,
}

impl Found {
    const ATTRIBUTES: [&str; 4] = [ENABLED, TRIGGERS, "OptFlds", RESERVED];

    fn read(results: Results<'_>) -> Result<Self, String> {
        match &Vec::from_iter(results.flatten())[..] {
            [
                Ok(Data::Boolean(is_enabled)),
                Ok(Data::BitString { octets: triggers, .. }),
                Ok(Data::BitString { octets: options, .. }),
                reserved,
            ] => Ok(Self {
                is_taken: *is_enabled || *reserved == Ok(Data::Boolean(true)),
                can_be_reserved: reserved.is_ok(),
                triggers: (leading_bits(triggers) >> 8) as u8,
                gives_reasons: leading_bits(options) & option::REASON != 0,
            }),
            [Err(error), ..] => Err(describe(*error)),
            _ => Err("it lacks a report control block's attributes".into()),
        }
    }
}

impl Interrogator {
    fn fault(&self, why: &str) -> Fault {
        Fault::new(Refusal::Mismatch, format!("{} cannot be used: {why}", self.block))
    }

    fn enable(&mut self, found: &Found, out: &mut Vec<u8>) -> Result<(), Fault> {
        if found.is_taken {
            return Err(self.fault("another client has it"));
        }
        // Each report must be known for the interrogation's.
        let will_do = found.triggers == INTERROGATION
            || (found.triggers & INTERROGATION != 0 && found.gives_reasons);
        self.writes.extend(found.can_be_reserved.then_some((RESERVED, Value::Boolean(true))));
        if !will_do || self.owed.get().is_some() {
            self.owed.update(|owed| owed.or(Some(found.triggers)));
            self.writes.push_back((TRIGGERS, triggers_value(INTERROGATION)));
        }
        self.writes.push_back((ENABLED, Value::Boolean(true)));
        self.stage = Stage::Enabling;
        self.go_on(out)
    }

    fn written(&mut self, outcome: Outcome<()>, out: &mut Vec<u8>) -> Result<(), Fault> {
        let Some((attribute, _)) = self.writes.pop_front() else {
            return outcome
                .map_err(|error| self.fault(&format!("writing GI: {}", describe(error))));
        };
        match (self.stage, outcome) {
            (Stage::Enabling, Ok(())) => {
                let old = self.owed.get().filter(|_| attribute == TRIGGERS);
                self.undoing.push((attribute, old.map_or(Value::Boolean(false), triggers_value)));
            }
            (Stage::Enabling, Err(error)) => {
                self.failure =
                    Some(self.fault(&format!("writing {attribute}: {}", describe(error))));
                if self.undoing.iter().all(|step| step.0 != TRIGGERS) && self.is_first_to_owe {
                    self.owed.set(None);
                }
                self.restore();
            }
            (_, Ok(())) if attribute == TRIGGERS => self.owed.set(None),
            _ => {}
        }
        self.go_on(out)
    }

    fn restore(&mut self) {
        (self.stage, self.writes) = (Stage::Restoring, self.undoing.drain(..).rev().collect());
    }

    /// Sends the next write, or else ends the stage.
    fn go_on(&mut self, out: &mut Vec<u8>) -> Result<(), Fault> {
        match (self.writes.front(), self.stage) {
            (Some((attribute, value)), _) => {
                let (mut name, mut encoded) = (Vec::new(), Vec::new());
                self.block.encode(Some(attribute), &mut name);
                value.encode(&mut encoded);
                self.client.request(
                    INVOKE_ID,
                    &Request::Write(Access::Variables(Variables(&name)), &encoded),
                    out,
                );
            }
            (None, Stage::Enabling) => self.stage = Stage::Enabled,
            (None, _) => {
                self.failure.take().map_or(Ok(()), Err)?;
                self.client.conclude(out);
            }
        }
        Ok(())
    }
}

impl Dialogue for Interrogator {
    fn begin(&mut self, out: &mut Vec<u8>) {
        self.client.open(out);
    }

    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        _: &mut Stopwatch<'_>,
    ) -> Result<Option<Step>, Fault> {
        let Some((incoming, used)) = self.client.receive(input, out)? else { return Ok(None) };
        let mut message = None;
        match incoming {
            // Such as the end of a command that another client gave.
            Incoming::Nothing | Incoming::Information(..) => {}
            Incoming::Associated => {
                let mut names = Vec::new();
                Found::ATTRIBUTES
                    .iter()
                    .for_each(|attribute| self.block.encode(Some(attribute), &mut names));
                self.client.request(
                    INVOKE_ID,
                    &Request::Read { access: Access::Variables(Variables(&names)), echo: false },
                    out,
                );
            }
            Incoming::Response(_, Response::Read(results)) if self.stage == Stage::Looking => {
                let found = Found::read(results).map_err(|why| self.fault(&why))?;
                self.enable(&found, out)?;
            }
            Incoming::Response(_, Response::Write(outcomes)) if outcomes.len() == 1 => {
                self.written(outcomes[0], out)?
            }
            Incoming::Report(report) => {
                let is_asked_for = report.reason.is_none_or(|reason| reason & INTERROGATION != 0);
                message = self.asked.take_if(|_| is_asked_for && !report.has_more);
            }
            other => {
                let why = format!("the server sent {other:?}");
                return Err(self.fault(&why));
            }
        }
        Ok(Some(Step { used, progress: message.map(Progress::Whole) }))
    }

    fn initiate(
        &mut self,
        identity: Identity,
        out: &mut Vec<u8>,
        _: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        let [name, yes] = &self.interrogation;
        self.client.request(
            INVOKE_ID,
            &Request::Write(Access::Variables(Variables(name)), yes),
            out,
        );
        self.asked = Some(identity);
        Ok(())
    }

    fn leave(&mut self, out: &mut Vec<u8>) {
        if self.stage == Stage::Enabled && !self.client.awaits_answer() {
            self.asked = None;
            self.restore();
            // Only a failure in enabling is an error, and there has been none.
            self.go_on(out).ok();
        }
    }

    /// A report says nothing of which interrogation it answers, so only one is out at a time.
    fn phase(&self) -> Phase {
        let has_begun = self.stage == Stage::Enabled
            || (self.stage == Stage::Restoring && self.failure.is_none());
        match self.client.phase(true) {
            Phase::Over => Phase::Over,
            _ if !has_begun => Phase::Opening,
            Phase::Ready if self.stage == Stage::Enabled && !self.awaits_answer() => Phase::Ready,
            _ => Phase::Open,
        }
    }

    fn awaits_answer(&self) -> bool {
        self.client.awaits_answer() || self.asked.is_some()
    }

    fn is_owed(&self) -> bool {
        self.client.is_owed()
    }
}
