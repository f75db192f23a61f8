//! A client that gives commands, one at a time. Each request's invoke id is the command's identity.

use std::time::Duration;

use triptime_measure::{Identity, Refusal};
use triptime_stream::{Fault, Progress};
use triptime_wire::ber::Writer;
use triptime_wire::data::{Data, STRUCTURE, Value};
use triptime_wire::mms::response::Results;
use triptime_wire::mms::{Access, Request, Response, Variables};
use triptime_wire::time::UtcTime;

use super::caller::{Task, unwanted, variable};
use crate::Incoming;
use crate::control::{ControlModel, LAST_ERROR};

/// The `orCat` of a control centre.
const REMOTE_CONTROL: i64 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    Idle,
    Selecting,
    Operating,
    AwaitingTermination,
}

pub(super) struct Command {
    model: ControlModel,
    /// The variables to select by and to operate, encoded.
    select: Vec<u8>,
    operate: Vec<u8>,
    /// The fields that every command has.
    origin: Value,
    check: Value,
    /// The present command's value, encoded.
    value: Vec<u8>,
    identity: Identity,
    stage: Stage,
    /// Whether the stage's request has yet to be sent.
    is_due: bool,
}

impl Command {
    pub(super) fn new(model: ControlModel, object: &str) -> Self {
        let select = if model == ControlModel::SboEnhanced { "SBOw" } else { "SBO" };
        Self {
            model,
            select: variable(&format!("GGIO1$CO${object}${select}")),
            operate: variable(&format!("GGIO1$CO${object}$Oper")),
            origin: Value::Structure(vec![
                Value::Integer(REMOTE_CONTROL),
                Value::OctetString(b"triptime".into()),
            ]),
            check: Value::BitString { unused: 6, octets: vec![0] },
            value: Vec::new(),
            identity: Identity(0),
            stage: Stage::Idle,
            is_due: false,
        }
    }

    /// The stage that follows what has arrived.
    fn next_stage(&self, incoming: Incoming<'_>) -> Result<Stage, Fault> {
        let is_done = |response: &Response<'_>| match response {
            Response::Write(outcomes) => outcomes[..] == [Ok(())],
            Response::Read(results) => {
                matches!({ *results }.next(), Some(Ok(Ok(Data::VisibleString([_, ..])))))
            }
            _ => false,
        };
        match (self.stage, incoming) {
            (_, Incoming::Information(Access::Variables(names), values))
                if { names }.next() == Some(Ok(Some(LAST_ERROR))) =>
            {
                Err(refused(values))
            }
            (Stage::Selecting, Incoming::Response(_, response)) if is_done(&response) => {
                Ok(Stage::Operating)
            }
            (Stage::Operating, Incoming::Response(_, response)) if is_done(&response) => {
                Ok(if self.model.terminates() { Stage::AwaitingTermination } else { Stage::Idle })
            }
            (Stage::AwaitingTermination, Incoming::Information(about, _))
                if about == Access::Variables(Variables(&self.operate)) =>
            {
                Ok(Stage::Idle)
            }
            (_, other) => unwanted(&other),
        }
    }
}

/// `values` are those of a LastApplError, whose last field is the cause.
fn refused(mut values: Results<'_>) -> Fault {
    let error = values.next().and_then(|result| result.ok()?.ok()?.into_value().ok());
    let last_field = if let Some(Value::Structure(fields)) = &error { fields.last() } else { None };
    let cause = match last_field {
        Some(Value::Integer(cause)) => format!(", with AddCause {cause}"),
        _ => String::new(),
    };
    Fault::new(Refusal::Mismatch, format!("the server refused the command{cause}"))
}

impl Task for Command {
    fn hear(&mut self, incoming: Incoming<'_>) -> Result<Option<Progress>, Fault> {
        if matches!(incoming, Incoming::Associated) {
            return Ok(None);
        }
        self.stage = self.next_stage(incoming)?;
        self.is_due = self.stage == Stage::Operating;
        Ok(Some(if self.stage == Stage::Idle {
            Progress::Whole(self.identity)
        } else {
            Progress::Part
        }))
    }

    /// Commands switch on and off in turn. Their numbers stay below 128, and so keep their size.
    fn begin(&mut self, identity: Identity, wall: impl FnOnce() -> Duration) {
        let (position, number) =
            (Value::Boolean(identity.0 % 2 == 1), Value::Unsigned(identity.0 % 128));
        let (time, is_test) = (
            Value::UtcTime(UtcTime::new(wall(), UtcTime::ACCURACY_UNSTATED)),
            Value::Boolean(false),
        );
        let fields = [&position, &self.origin, &number, &time, &is_test, &self.check];
        self.value.clear();
        self.value.nested(STRUCTURE, |out| fields.iter().for_each(|field| field.encode(out)));
        self.stage = if self.model.selects() { Stage::Selecting } else { Stage::Operating };
        (self.identity, self.is_due) = (identity, true);
    }

    fn next_request(&mut self) -> Option<(u32, Request<'_>)> {
        let access = Access::Variables(Variables(if self.stage == Stage::Selecting {
            &self.select
        } else {
            &self.operate
        }));
        let request = match (self.stage, self.model) {
            (Stage::Selecting, ControlModel::SboNormal) => Request::Read { access, echo: false },
            _ => Request::Write(access, &self.value),
        };
        std::mem::take(&mut self.is_due).then_some((self.identity.0 as u32, request))
    }

    fn is_busy(&self) -> bool {
        self.stage != Stage::Idle
    }
}
