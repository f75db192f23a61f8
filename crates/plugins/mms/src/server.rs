//! The called end of an association.

use std::cell::RefCell;
use std::rc::Rc;

use triptime_measure::{Identity, Instant, Stopwatch};
use triptime_stream::{Dialogue, ENCODE, Fault, Phase, Protocol, Role, Step};
use triptime_wire::ber::Reader;
use triptime_wire::iso::cotp::Connect;
use triptime_wire::iso::session::Kind;
use triptime_wire::iso::{acse, presentation};
use triptime_wire::mms::{Pdu, Reject, Request};

use crate::Ied;
use crate::framing::{Framing, Reassembly, TERMS, Unit, malformed, violation};
use crate::reporting::{Moment, Owner};
use crate::services::{Call, Trouble};

/// Below this, not even an error or one name is sure to fit.
const SMALLEST_PDU: u32 = 128;

/// A device that any number of associations serve.
#[derive(Clone, Default)]
pub struct SharedIed {
    /// The device.
    pub ied: Rc<RefCell<Ied>>,
    /// The payload's length in a measured report whose SqNum takes one octet, and two.
    pub(crate) report_payload: [usize; 2],
}

impl Protocol for SharedIed {
    fn dialogue(&self, _: Role) -> Box<dyn Dialogue> {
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
    /// Returns a Read's invoke id.
    fn handle(
        &mut self,
        unit: Unit<'_>,
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Identity>, Fault> {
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
        (self.state, self.framing) =
            (State::Associated, Framing { contexts, terms, ..self.framing });
        let response = |out: &mut Vec<u8>| {
            acse::encode_response(out, contexts.mms, |out| terms.encode_response(out))
        };
        self.framing.session(out, Kind::Accept, |out| connect.encode_accept(out, response));
        Ok(())
    }

    fn serve(
        &mut self,
        pdu: &[u8],
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Identity>, Fault> {
        let (reject, invoke_id) = match Pdu::decode(pdu) {
            Ok(Pdu::Request(invoke_id, service)) => match Request::decode(service) {
                Ok(Some(request)) => {
                    watch.enter(ENCODE);
                    self.answer(invoke_id, request, out, watch);
                    // What the request has triggered follows its response.
                    self.send_reports(out, watch)?;
                    return Ok(matches!(request, Request::Read { .. })
                        .then_some(Identity(invoke_id.into())));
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

    fn answer(
        &self,
        invoke_id: u32,
        request: Request<'_>,
        out: &mut Vec<u8>,
        watch: &Stopwatch<'_>,
    ) {
        let (ied, limit) =
            (&mut *self.shared.ied.borrow_mut(), self.framing.terms.max_pdu as usize);
        self.framing.mms(out, |out| {
            let (start, mut call) = (out.len(), Call { ied, owner: self.owner, invoke_id, limit });
            let Err(trouble) = call.answer(request, || Moment(watch.last(), watch.wall()), out)
            else {
                return;
            };
            out.truncate(start);
            match trouble {
                Trouble::Failed(error) => error.encode(out, invoke_id),
                Trouble::Invalid => Reject::INVALID_ARGUMENT.encode(out, Some(invoke_id)),
            }
        });
    }

    fn send_reports(&self, out: &mut Vec<u8>, watch: &Stopwatch<'_>) -> Result<(), Fault> {
        let send = |mut queue: &[u8]| {
            while !queue.is_empty() {
                let mut reader = Reader::new(queue);
                reader.any().map_err(malformed)?;
                let report;
                (report, queue) = queue.split_at(queue.len() - reader.rest().len());
                if report.len() > self.framing.terms.max_pdu as usize {
                    return Err(violation(
                        "a report is larger than the client's PDU size, and reports are not segmented",
                    ));
                }
                self.framing.mms(out, |out| out.extend_from_slice(report));
            }
            Ok(())
        };
        self.shared.ied.borrow_mut().drain(self.owner, watch.last(), || watch.wall(), send)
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
        self.end(State::Over);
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
                    Ok(Step { used, message: self.association.handle(unit, out, watch)? })
                })
                .transpose()
        });
        self.association.aborting(stepped, out)
    }

    fn initiate(
        &mut self,
        identity: Identity,
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        let Association { shared, owner, .. } = &self.association;
        let mut ied = shared.ied.borrow_mut();
        let wide = ied.subscription(*owner).is_some_and(|sequence| sequence >= 0x80);
        ied.change(identity.0 as u32, shared.report_payload[usize::from(wide)], watch);
        drop(ied);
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
            State::Associated if shared.ied.borrow().subscription(*owner).is_some() => Phase::Ready,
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

    fn tick(&mut self, out: &mut Vec<u8>, watch: &mut Stopwatch<'_>) -> Result<(), Fault> {
        let sent = self.association.send_reports(out, watch);
        self.association.aborting(sent, out)
    }
}
