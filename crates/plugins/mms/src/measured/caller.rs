//! A client's side of a cell.

use std::sync::Arc;
use std::time::Duration;

use triptime_measure::{Identity, Refusal, Stopwatch};
use triptime_stream::{Dialogue, ENCODE, Fault, Phase, Progress, Protocol, Role, Step};
use triptime_wire::data::Data;
use triptime_wire::mms::{Access, Name, Request, Response, Variables};

use super::command::Command;
use super::settings::{Settings, Work, control_of};
use super::subscription::{Bookmark, Subscription};
use crate::model::{DOMAIN, PAYLOAD, block_item, control_name};
use crate::{Authenticator, Calling, Client, Incoming};

/// What a client does over its association.
pub(super) trait Task {
    /// Takes something that has arrived, which may be the association itself.
    fn hear(&mut self, incoming: Incoming<'_>) -> Result<Option<Progress>, Fault>;

    /// Begins a measured message, at this time since 1970.
    fn begin(&mut self, identity: Identity, wall: impl FnOnce() -> Duration);

    /// The request that is to go now, if any, with its invoke id.
    fn next_request(&mut self) -> Option<(u32, Request<'_>)>;

    /// Whether it cannot begin a message until the server has said more.
    fn is_busy(&self) -> bool {
        false
    }
}

pub(super) fn unwanted<T>(what: &dyn std::fmt::Debug) -> Result<T, Fault> {
    Err(Fault::new(Refusal::Mismatch, format!("the server sent {what:?}")))
}

/// One of our server's variables, as a list of that one.
pub(super) fn variable(item: &str) -> Vec<u8> {
    let mut list = Vec::new();
    Name { domain: DOMAIN, item }.encode_as_variable(&mut list);
    list
}

/// All of a cell's clients.
pub(super) struct Callers {
    work: Work,
    calling: Calling,
    /// One for each client.
    bookmarks: Vec<Bookmark>,
}

impl Callers {
    pub(super) fn new(
        Settings { work, clients, .. }: Settings,
        authenticator: Arc<Authenticator>,
    ) -> Self {
        let max_pdu = if let Work::Reports { max_pdu, .. } = work { max_pdu } else { None };
        let calling = Calling {
            authenticator,
            max_pdu: max_pdu.map(|octets| octets as u32),
            ..Calling::default()
        };
        Self {
            work,
            calling,
            bookmarks: std::iter::repeat_with(Bookmark::default).take(clients).collect(),
        }
    }

    fn caller(&self, task: impl Task + 'static) -> Box<dyn Dialogue> {
        Box::new(Caller { client: Client::new(self.calling.clone()), was_associated: false, task })
    }
}

impl Protocol for Callers {
    fn dialogue(&self, _: Role, number: usize) -> Box<dyn Dialogue> {
        match self.work {
            Work::Associations | Work::Reads => {
                self.caller(Reading { payload: variable(PAYLOAD), due: None })
            }
            Work::Commands(model) => {
                self.caller(Command::new(model, &control_name(control_of(model, number))))
            }
            Work::Reports { buffer, .. } => {
                let bookmark = buffer.and(self.bookmarks.get(number)).cloned();
                self.caller(Subscription::new(&block_item(buffer.is_some(), number), bookmark))
            }
        }
    }

    fn begin_afresh(&self) {
        self.bookmarks.iter().for_each(|bookmark| bookmark.set(None));
    }
}

struct Caller<T> {
    client: Client,
    was_associated: bool,
    task: T,
}

impl<T: Task> Dialogue for Caller<T> {
    fn begin(&mut self, out: &mut Vec<u8>) {
        self.client.open(out);
    }

    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Step>, Fault> {
        let Some((incoming, used)) = self.client.receive(input, out)? else { return Ok(None) };
        self.was_associated |= matches!(incoming, Incoming::Associated);
        let progress = match incoming {
            Incoming::Nothing => None,
            incoming => self.task.hear(incoming)?,
        };
        if let Some((invoke_id, request)) = self.task.next_request() {
            watch.enter(ENCODE);
            self.client.request(invoke_id, &request, out);
        }
        Ok(Some(Step { used, progress }))
    }

    fn initiate(
        &mut self,
        identity: Identity,
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        self.task.begin(identity, || watch.wall());
        if let Some((invoke_id, request)) = self.task.next_request() {
            self.client.request(invoke_id, &request, out);
        }
        Ok(())
    }

    fn leave(&mut self, out: &mut Vec<u8>) {
        self.client.conclude(out);
    }

    fn phase(&self) -> Phase {
        match self.client.phase(self.was_associated) {
            Phase::Ready if self.task.is_busy() => Phase::Open,
            phase => phase,
        }
    }

    fn awaits_answer(&self) -> bool {
        self.client.awaits_answer() || self.task.is_busy()
    }

    fn is_owed(&self) -> bool {
        self.client.is_owed()
    }
}

/// Reads the payload. A Read's invoke id is its identity.
struct Reading {
    payload: Vec<u8>,
    due: Option<Identity>,
}

impl Task for Reading {
    fn hear(&mut self, incoming: Incoming<'_>) -> Result<Option<Progress>, Fault> {
        match incoming {
            Incoming::Associated => Ok(None),
            Incoming::Response(invoke_id, Response::Read(mut results)) => match results.next() {
                Some(Ok(Ok(Data::OctetString(_) | Data::VisibleString(_)))) => {
                    Ok(Some(Progress::Whole(Identity(invoke_id.into()))))
                }
                other => unwanted(&other),
            },
            other => unwanted(&other),
        }
    }

    fn begin(&mut self, identity: Identity, _: impl FnOnce() -> Duration) {
        self.due = Some(identity);
    }

    fn next_request(&mut self) -> Option<(u32, Request<'_>)> {
        let read =
            Request::Read { access: Access::Variables(Variables(&self.payload)), echo: false };
        Some((self.due.take()?.0 as u32, read))
    }
}
