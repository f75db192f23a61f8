//! Associations and Reads, which write nothing.

use triptime_measure::{Identity, Refusal, Stopwatch};
use triptime_stream::{Dialogue, Fault, Phase, Progress, Protocol, Role, Step};
use triptime_wire::mms::{Access, Request, Response, Variables};

use super::reference::{Reference, describe};
use crate::{Calling, Client, Incoming};

pub(super) struct Reading {
    pub(super) calling: Calling,
    /// Without one, the association is all.
    pub(super) variable: Option<Reference>,
}

impl Protocol for Reading {
    fn dialogue(&self, _: Role, _: usize) -> Box<dyn Dialogue> {
        let mut variables = Vec::new();
        self.variable.iter().for_each(|variable| variable.encode(None, &mut variables));
        Box::new(Reader {
            client: Client::new(self.calling.clone()),
            variables,
            was_associated: false,
        })
    }

    fn most_connections(&self) -> Result<usize, String> {
        self.calling.most_connections()
    }
}

struct Reader {
    client: Client,
    variables: Vec<u8>,
    was_associated: bool,
}

impl Dialogue for Reader {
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
        let refusal = |why: String| {
            Err(Fault::new(Refusal::Mismatch, format!("`variable` cannot be read: {why}")))
        };
        let message = match incoming {
            Incoming::Response(invoke_id, Response::Read(mut results)) => match results.next() {
                Some(Ok(Ok(_))) => Some(Identity(invoke_id.into())),
                Some(Ok(Err(error))) => return refusal(describe(error)),
                _ => return refusal("the answer holds no value".into()),
            },
            Incoming::Associated => {
                self.was_associated = true;
                None
            }
            Incoming::Nothing | Incoming::Report(_) | Incoming::Information(..) => None,
            other => return refusal(format!("the server sent {other:?}")),
        };
        Ok(Some(Step { used, progress: message.map(Progress::Whole) }))
    }

    fn initiate(
        &mut self,
        identity: Identity,
        out: &mut Vec<u8>,
        _: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        let read =
            Request::Read { access: Access::Variables(Variables(&self.variables)), echo: false };
        self.client.request(
            identity.0 as u32,
            if self.variables.is_empty() { &Request::Identify } else { &read },
            out,
        );
        Ok(())
    }

    fn leave(&mut self, out: &mut Vec<u8>) {
        if self.client.is_associated() && !self.client.awaits_answer() {
            self.client.conclude(out);
        }
    }

    fn phase(&self) -> Phase {
        self.client.phase(self.was_associated)
    }

    fn awaits_answer(&self) -> bool {
        self.client.awaits_answer()
    }

    fn is_owed(&self) -> bool {
        self.client.is_owed()
    }
}
