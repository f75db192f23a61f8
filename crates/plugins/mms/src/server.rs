//! The called end of an association.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use triptime_measure::{Identity, Instant, Stopwatch};
use triptime_stream::{Dialogue, ENCODE, Fault, Phase, Progress, Protocol, Role, Step};
use triptime_wire::ber::Reader;
use triptime_wire::iso::cotp::Connect;
use triptime_wire::iso::session::Kind;
use triptime_wire::iso::{acse, presentation};
use triptime_wire::mms::report::{Outgoing, Segment};
use triptime_wire::mms::{Pdu, Reject, Request};

use crate::framing::{Framing, Reassembly, TERMS, Unit, malformed, violation};
use crate::reporting::Owner;
use crate::services::{Call, CommandStep, Trouble};
use crate::{Authenticator, Ied};

/// Below this, not even an error or one name is sure to fit.
const SMALLEST_PDU: u32 = 128;
/// A backlog goes in batches of about so many octets, which fill one TLS record.
const BATCH: usize = 15_000;

/// A device that any number of associations serve.
#[derive(Clone, Default)]
pub struct SharedIed {
    /// The device.
    pub ied: Rc<RefCell<Ied>>,
    /// What it asks of its clients.
    pub authenticator: Arc<Authenticator>,
}

impl Protocol for SharedIed {
    fn dialogue(&self, _: Role, _: usize) -> Box<dyn Dialogue> {
        Box::new(Server::new(self.clone()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Listening,
    Connected,
    Associated,
    /// MMS has ended, and only the release is to come.
    Concluded,
    Over,
}

/// A server's side of one association.
pub struct Server {
    reassembly: Reassembly,
    association: Association,
}

struct Association {
    shared: SharedIed,
    owner: Owner,
    state: State,
    framing: Framing,
}

impl Server {
    /// For a new connection.
    pub fn new(shared: SharedIed) -> Self {
        let owner = shared.ied.borrow_mut().new_owner();
        let association =
            Association { shared, owner, state: State::Listening, framing: Framing::default() };
        Self { reassembly: Reassembly::default(), association }
    }
}

impl Association {
    /// A Read, or a command's Operate, is a measured message with its invoke id as its identity.
    fn handle(
        &mut self,
        unit: Unit<'_>,
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Progress>, Fault> {
        match (self.state, unit) {
            (State::Listening, Unit::Request(request)) => {
                (self.state, self.framing.size) = (State::Connected, request.size);
                Connect { destination: request.source, source: 1, ..request }.encode_confirm(out);
            }
            (State::Listening, _) => {
                return Err(violation("the client did not begin with a connection request"));
            }
            (_, Unit::Piece) => {}
            (State::Connected, Unit::Message(Kind::Connect, user_data)) => {
                self.associate(user_data, out)?
            }
            (State::Associated, Unit::Message(Kind::Data, user_data)) => {
                return self.serve(self.framing.unwrap(user_data)?, out, watch);
            }
            (State::Associated | State::Concluded, Unit::Message(Kind::Finish, _)) => {
                self.end(State::Over);
                self.framing.release(out, Kind::Disconnect, &acse::RELEASE_RESPONSE);
            }
            (_, Unit::Message(Kind::Abort, _)) => self.end(State::Over),
            _ => return Err(violation("the client sent a PDU out of turn")),
        }
        Ok(None)
    }

    fn associate(&mut self, user_data: &[u8], out: &mut Vec<u8>) -> Result<(), Fault> {
        let connect = presentation::Connect::decode(user_data).map_err(malformed)?;
        let Pdu::InitiateRequest(asked) =
            acse::decode_request(connect.acse).and_then(Pdu::decode).map_err(malformed)?
        else {
            return Err(violation("the association request holds no Initiate"));
        };
        if asked.max_pdu < SMALLEST_PDU {
            return Err(violation(format!(
                "the client takes PDUs of only {} octets",
                asked.max_pdu
            )));
        }
        let (contexts, terms) = (connect.contexts, TERMS.meet(asked));
        self.framing = Framing { contexts, terms, ..self.framing };
        self.shared.authenticator.respond(connect.acse, |authentication| {
            let response = |out: &mut Vec<u8>| {
                acse::encode_response(out, authentication, contexts, |out| {
                    terms.encode_response(out)
                })
            };
            self.framing.session(out, Kind::Accept, |out| connect.encode_accept(out, response));
        })?;
        self.state = State::Associated;
        Ok(())
    }

    fn serve(
        &mut self,
        pdu: &[u8],
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Progress>, Fault> {
        let (reject, invoke_id) = match Pdu::decode(pdu) {
            Ok(Pdu::Request(invoke_id, service)) => match Request::decode(service) {
                Ok(Some(request)) => {
                    watch.enter(ENCODE);
                    let command = self.answer(invoke_id, request, out, watch);
                    // What the request has triggered follows its response.
                    self.send_reports(out, watch)?;
                    return Ok(match (command, request) {
                        (Some(CommandStep::Select), _) => Some(Progress::Part),
                        (Some(CommandStep::Operate), _) | (None, Request::Read { .. }) => {
                            Some(Progress::Whole(Identity(invoke_id.into())))
                        }
                        (None, _) => None,
                    });
                }
                Ok(None) => (Reject::UNRECOGNIZED_SERVICE, Some(invoke_id)),
                Err(_) => (Reject::INVALID_ARGUMENT, Some(invoke_id)),
            },
            Ok(Pdu::ConcludeRequest) => {
                self.end(State::Concluded);
                self.framing.mms(out, |out| out.extend(Pdu::CONCLUDE_RESPONSE));
                return Ok(None);
            }
            // Answering a reject with a reject would never end.
            Ok(Pdu::Reject(..)) => return Ok(None),
            Ok(_) | Err(triptime_wire::Error::Unexpected(_)) => (Reject::UNKNOWN_PDU_TYPE, None),
            Err(_) => (Reject::INVALID_PDU, None),
        };
        self.framing.mms(out, |out| reject.encode(out, invoke_id));
        Ok(None)
    }

    /// Returns what the request has done for a command, if anything.
    fn answer(
        &self,
        invoke_id: u32,
        request: Request<'_>,
        out: &mut Vec<u8>,
        watch: &Stopwatch<'_>,
    ) -> Option<CommandStep> {
        let (ied, limit) =
            (&mut *self.shared.ied.borrow_mut(), self.framing.terms.max_pdu as usize);
        let mut call =
            Call { ied, owner: self.owner, invoke_id, limit, now: watch.last(), command: None };
        let response_at = out.len();
        self.framing.mms(out, |out| {
            let start = out.len();
            let Err(trouble) = call.answer(request, || watch.wall(), out) else { return };
            out.truncate(start);
            match trouble {
                Trouble::Failed(error) => error.encode(out, invoke_id),
                Trouble::Invalid => Reject::INVALID_ARGUMENT.encode(out, Some(invoke_id)),
            }
        });
        let response_len = out.len() - response_at;
        self.send_each(&mut call.ied.notices.before, out);
        out[response_at..].rotate_left(response_len);
        self.send_each(&mut call.ied.notices.after, out);
        call.command
    }

    /// Empties a queue of whole PDUs.
    fn send_each(&self, queue: &mut Vec<u8>, out: &mut Vec<u8>) {
        let (mut reader, mut rest) = (Reader::new(queue), &queue[..]);
        while !rest.is_empty() && reader.any().is_ok() {
            let pdu;
            (pdu, rest) = rest.split_at(rest.len() - reader.rest().len());
            self.framing.mms(out, |out| out.extend_from_slice(pdu));
        }
        queue.clear();
    }

    fn send_reports(&self, out: &mut Vec<u8>, watch: &Stopwatch<'_>) -> Result<(), Fault> {
        let full = out.len() + BATCH;
        let send = |report: Outgoing<'_>| self.send_report(report, out).map(|()| out.len() < full);
        self.shared.ied.borrow_mut().drain(self.owner, watch.last(), || watch.wall(), send)
    }

    /// Sends a report whole if the client can take that, and otherwise in the fewest segments.
    fn send_report(&self, mut report: Outgoing<'_>, out: &mut Vec<u8>) -> Result<(), Fault> {
        let (start, limit) = (out.len(), self.framing.terms.max_pdu as usize);
        let encode_within_limit = |report: &Outgoing<'_>, out: &mut Vec<u8>| {
            let start = out.len();
            report.encode(out);
            out.len() - start <= limit
        };
        let mut fits = false;
        self.framing.mms(out, |out| fits = encode_within_limit(&report, out));
        if fits {
            return Ok(());
        }
        out.truncate(start);
        let (mut first, mut number, count) = (0, 0, report.members.len());
        while first < count {
            let start = out.len();
            let fitting_ends = (first + 1..=count).take_while(|&end| {
                report.segment = Some(Segment { number, members: first..end });
                let fits = encode_within_limit(&report, out);
                out.truncate(start);
                fits
            });
            let end = fitting_ends.last().ok_or_else(|| {
                violation("a member of a report is larger than the client's PDU size")
            })?;
            report.segment = Some(Segment { number, members: first..end });
            self.framing.mms(out, |out| report.encode(out));
            (first, number) = (end, number + 1);
        }
        Ok(())
    }

    /// Tells the client of a fault, if there is a session to tell it through.
    fn aborting<T>(&mut self, result: Result<T, Fault>, out: &mut Vec<u8>) -> Result<T, Fault> {
        if result.is_err() && self.state != State::Listening {
            self.framing.abort(out);
        }
        result
    }

    fn end(&mut self, state: State) {
        self.state = state;
        self.shared.ied.borrow_mut().release(self.owner);
    }
}

impl Drop for Association {
    fn drop(&mut self) {
        self.shared.ied.borrow_mut().retire(self.owner);
    }
}

impl Dialogue for Server {
    fn begin(&mut self, _: &mut Vec<u8>) {}

    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Step>, Fault> {
        let stepped = self.reassembly.take(input).and_then(|taken| {
            taken
                .map(|(unit, used)| {
                    Ok(Step { used, progress: self.association.handle(unit, out, watch)? })
                })
                .transpose()
        });
        self.association.aborting(stepped, out)
    }

    /// The data set has changed already.
    fn initiate(
        &mut self,
        _: Identity,
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        self.tick(out, watch)
    }

    fn leave(&mut self, out: &mut Vec<u8>) {
        self.association.end(State::Over);
        self.association.framing.abort(out);
    }

    fn phase(&self) -> Phase {
        let Association { shared, owner, state, .. } = &self.association;
        match state {
            State::Listening | State::Connected => Phase::Opening,
            State::Associated if shared.ied.borrow().has_subscribed(*owner) => Phase::Ready,
            State::Associated | State::Concluded => Phase::Open,
            State::Over => Phase::Over,
        }
    }

    fn awaits_answer(&self) -> bool {
        self.association.state == State::Concluded
    }

    fn is_owed(&self) -> bool {
        self.reassembly.is_within()
    }

    fn timer(&self) -> Option<Instant> {
        self.association.shared.ied.borrow().timer(self.association.owner)
    }

    fn has_backlog(&self) -> bool {
        self.association.shared.ied.borrow().has_backlog(self.association.owner)
    }

    fn tick(&mut self, out: &mut Vec<u8>, watch: &mut Stopwatch<'_>) -> Result<(), Fault> {
        let sent = self.association.send_reports(out, watch);
        self.association.aborting(sent, out)
    }
}
