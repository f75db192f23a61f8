//! A client that takes reports. The counter in a report is its identity.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use triptime_measure::Identity;
use triptime_stream::{Fault, Progress};
use triptime_wire::data::{Data, Value};
use triptime_wire::mms::report::Report;
use triptime_wire::mms::{Access, AccessError, Request, Response, Variables};

use super::caller::{Task, unwanted, variable};
use crate::Incoming;

const INVOKE_ID: u32 = 1;
/// As an EntryID, it asks for all that the buffer holds.
const FROM_THE_OLDEST: [u8; 8] = [0; 8];

/// The EntryID of the last report that a client has had whole. It outlasts the association.
pub(super) type Bookmark = Rc<Cell<Option<[u8; 8]>>>;

/// The Write that is out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writing {
    EntryId([u8; 8]),
    RptEna,
}

pub(super) struct Subscription {
    block: String,
    /// If the block is buffered.
    bookmark: Option<Bookmark>,
    writing: Option<Writing>,
    /// That Write's variable and value, encoded, and whether it has yet to be sent.
    write: (Vec<u8>, Vec<u8>, bool),
    /// What the report will come to whose first segment has arrived.
    under_way: Option<Progress>,
}

impl Subscription {
    pub(super) fn new(block: &str, bookmark: Option<Bookmark>) -> Self {
        Self {
            block: block.into(),
            bookmark,
            writing: None,
            write: Default::default(),
            under_way: None,
        }
    }

    fn write(&mut self, writing: Writing) {
        let (attribute, value) = match writing {
            Writing::EntryId(id) => ("EntryID", Value::OctetString(id.into())),
            Writing::RptEna => ("RptEna", Value::Boolean(true)),
        };
        let mut encoded = Vec::new();
        value.encode(&mut encoded);
        (self.writing, self.write) =
            (Some(writing), (variable(&format!("{}${attribute}", self.block)), encoded, true));
    }

    fn take_report(&mut self, mut report: Report<'_>) -> Result<Progress, Fault> {
        let whole = match (self.under_way.take(), report.values.next()) {
            (Some(whole), _) => whole,
            (None, Some(Ok(Ok(Data::Integer(count))))) => match report.entry {
                Some(entry) if entry.follows_overflow => {
                    Progress::WholeAfterOverflow(Identity(count.unsigned_abs()))
                }
                _ => Progress::Whole(Identity(count.unsigned_abs())),
            },
            (None, other) => return unwanted(&other),
        };
        if report.has_more {
            self.under_way = Some(whole);
            return Ok(Progress::Part);
        }
        if let Some((bookmark, entry)) = self.bookmark.as_ref().zip(report.entry) {
            bookmark.set(Some(entry.id));
        }
        Ok(whole)
    }
}

impl Task for Subscription {
    fn hear(&mut self, incoming: Incoming<'_>) -> Result<Option<Progress>, Fault> {
        match incoming {
            Incoming::Report(report) => return self.take_report(report).map(Some),
            // Without an EntryID, the server would pass over what it sent into the last association.
            Incoming::Associated => self.write(match &self.bookmark {
                Some(bookmark) => Writing::EntryId(bookmark.get().unwrap_or(FROM_THE_OLDEST)),
                None => Writing::RptEna,
            }),
            Incoming::Response(INVOKE_ID, Response::Write(outcomes)) => {
                match (self.writing.take(), &outcomes[..]) {
                    (Some(Writing::EntryId(_)), [Ok(())]) => self.write(Writing::RptEna),
                    // The buffer no longer reaches back that far.
                    (Some(Writing::EntryId(id)), [Err(AccessError::VALUE_INVALID)])
                        if id != FROM_THE_OLDEST =>
                    {
                        self.write(Writing::EntryId(FROM_THE_OLDEST))
                    }
                    (Some(Writing::RptEna), [Ok(())]) => {}
                    _ => return unwanted(&outcomes),
                }
            }
            other => return unwanted(&other),
        }
        Ok(None)
    }

    /// It is the server that begins a report.
    fn begin(&mut self, _: Identity, _: impl FnOnce() -> Duration) {}

    fn next_request(&mut self) -> Option<(u32, Request<'_>)> {
        let (name, value, is_due) = &mut self.write;
        std::mem::take(is_due)
            .then_some((INVOKE_ID, Request::Write(Access::Variables(Variables(name)), value)))
    }
}
