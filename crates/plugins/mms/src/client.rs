//! The calling end of an association.

use std::sync::Arc;

use triptime_measure::Refusal;
use triptime_stream::{Fault, Phase};
use triptime_wire::iso::acse::Authentication;
use triptime_wire::iso::cotp::{self, Connect, TpduSize};
use triptime_wire::iso::presentation::Contexts;
use triptime_wire::iso::session::{self, Kind};
use triptime_wire::iso::{Called, acse, presentation};
use triptime_wire::mms::report::{RPT, Report};
use triptime_wire::mms::response::Results;
use triptime_wire::mms::{Access, Initiate, Pdu, Reject, Request, Response, ServiceError};

use crate::Authenticator;
use crate::authentication::{Attempt, Attempts};
use crate::framing::{Framing, Reassembly, TERMS, Unit, malformed, violation};

const SELECTOR: &[u8] = &[0, 1];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Connecting,
    Associating,
    Associated,
    Concluding,
    Releasing,
    Over,
}

/// What a server's octets came to.
#[derive(Clone, Debug, PartialEq)]
pub enum Incoming<'a> {
    /// Nothing that concerns the user.
    Nothing,
    /// The association is made.
    Associated,
    /// The answer to the request with this invoke id.
    Response(u32, Response<'a>),
    /// That request failed.
    Error(u32, ServiceError),
    /// That request, or something else that we sent, was not understood.
    Reject(Option<u32>, Reject),
    /// A report.
    Report(Report<'a>),
    /// The values of other variables, such as the end of a command.
    Information(Access<'a>, Results<'a>),
}

/// How a client calls its server.
#[derive(Clone, Default)]
pub struct Calling {
    /// The server's address.
    pub(crate) called: Called,
    /// What it proves itself with.
    pub(crate) authenticator: Arc<Authenticator>,
    /// The largest PDU that it takes, if that is less than it could.
    pub(crate) max_pdu: Option<u32>,
    /// If it sends a password to someone's device.
    pub(crate) attempts: Option<Arc<Attempts>>,
}

impl Calling {
    /// For a server with the usual address.
    pub fn authenticated(authenticator: Arc<Authenticator>) -> Self {
        Self { authenticator, ..Self::default() }
    }

    /// As [`Protocol::most_connections`](triptime_stream::Protocol::most_connections).
    pub(crate) fn most_connections(&self) -> Result<usize, String> {
        self.attempts.as_ref().map_or(Ok(usize::MAX), |attempts| attempts.most_connections())
    }

    fn terms(&self) -> Initiate {
        Initiate { max_pdu: self.max_pdu.unwrap_or(TERMS.max_pdu), ..TERMS }
    }

    /// Appends the association request. Returns the attempt, if it has a password for a device.
    fn associate(&self, framing: &Framing, out: &mut Vec<u8>) -> Result<Option<Attempt>, Fault> {
        let held_back = || Fault::new(Refusal::Broken, "the password has not been accepted yet");
        let attempt = self
            .attempts
            .as_ref()
            .map(|attempts| attempts.begin().ok_or_else(held_back))
            .transpose()?;
        self.authenticator.request(|authentication| {
            let contexts = match authentication {
                Some(Authentication::Certificate { .. }) => Contexts::WITH_CERTIFICATE,
                Some(Authentication::Password(_)) | None => Contexts::USUAL,
            };
            let (called, terms) =
                (&self.called, |out: &mut Vec<u8>| self.terms().encode_request(out));
            let request = |out: &mut Vec<u8>| {
                acse::encode_request(out, called, authentication, contexts, terms)
            };
            let connect = |out: &mut Vec<u8>| {
                presentation::encode_connect(out, &called.psel, contexts, request)
            };
            cotp::encode_data(out, framing.size, |out| {
                session::encode_to(out, Kind::Connect, &called.ssel, connect)
            });
        })?;
        Ok(attempt)
    }
}

/// A client's side of one association.
#[derive(Default)]
pub struct Client {
    state: State,
    framing: Framing,
    reassembly: Reassembly,
    outstanding: u16,
    calling: Calling,
    /// While a device has not answered its password.
    attempt: Option<Attempt>,
}

impl Client {
    /// A client that calls in this way.
    pub fn new(calling: Calling) -> Self {
        Self { calling, ..Self::default() }
    }

    /// Begins, once the connection can carry data.
    pub fn open(&mut self, out: &mut Vec<u8>) {
        Connect {
            destination: 0,
            source: 1,
            size: TpduSize::LARGEST,
            calling: SELECTOR,
            called: &self.calling.called.tsel,
        }
        .encode_request(out);
    }

    /// Whether the association is made, and not being ended.
    pub fn is_associated(&self) -> bool {
        self.state == State::Associated
    }

    /// Whether the server would take another request now.
    pub fn can_request(&self) -> bool {
        self.is_associated() && self.outstanding < self.framing.terms.outstanding[0]
    }

    /// Whether it has been released or aborted.
    pub fn is_over(&self) -> bool {
        self.state == State::Over
    }

    /// How far it has come, for a dialogue that knows whether it was ever associated.
    pub(crate) fn phase(&self, was_associated: bool) -> Phase {
        match (self.is_over(), self.can_request(), was_associated) {
            (true, ..) => Phase::Over,
            (_, true, _) => Phase::Ready,
            (.., true) => Phase::Open,
            _ => Phase::Opening,
        }
    }

    /// Whether the rest of a message is still to come.
    pub fn is_owed(&self) -> bool {
        self.reassembly.is_within()
    }

    /// Whether a request, a Conclude or a release is unanswered.
    pub fn awaits_answer(&self) -> bool {
        self.outstanding > 0 || matches!(self.state, State::Concluding | State::Releasing)
    }

    /// Sends a request.
    pub fn request(&mut self, invoke_id: u32, request: &Request<'_>, out: &mut Vec<u8>) {
        self.outstanding += 1;
        self.framing.mms(out, |out| request.encode(out, invoke_id));
    }

    /// Begins to end the association in good order.
    pub fn conclude(&mut self, out: &mut Vec<u8>) {
        self.state = State::Concluding;
        self.framing.mms(out, |out| out.extend(Pdu::CONCLUDE_REQUEST));
    }

    /// Ends it at once.
    pub fn abort(&mut self, out: &mut Vec<u8>) {
        self.state = State::Over;
        self.framing.abort(out);
    }

    /// Handles the first TPKT of `input` and says how long it was, or returns `None` until all of
    /// it has arrived.
    pub fn receive<'a>(
        &'a mut self,
        input: &'a [u8],
        out: &mut Vec<u8>,
    ) -> Result<Option<(Incoming<'a>, usize)>, Fault> {
        let Self { state, framing, reassembly, outstanding, calling, attempt } = self;
        let Some((unit, used)) = reassembly.take(input)? else { return Ok(None) };
        let mut incoming = Incoming::Nothing;
        match (*state, unit) {
            (_, Unit::Piece) => {}
            (State::Connecting, Unit::Confirm(confirm)) => {
                (*state, framing.size) = (State::Associating, confirm.size);
                *attempt = calling.associate(framing, out)?;
            }
            (State::Associating, Unit::Message(Kind::Accept, user_data)) => {
                let response = presentation::decode_accept(user_data).map_err(malformed)?;
                let initiate = acse::decode_response(response).map_err(malformed)?;
                let Some(Ok(Pdu::InitiateResponse(terms))) = initiate.map(Pdu::decode) else {
                    return Err(refused());
                };
                attempt.take().into_iter().for_each(Attempt::accept);
                calling.authenticator.confirm(response)?;
                (*state, framing.terms, incoming) =
                    (State::Associated, calling.terms().meet(terms), Incoming::Associated);
            }
            (State::Associating, Unit::Message(Kind::Refuse, _)) => return Err(refused()),
            (State::Associated | State::Concluding, Unit::Message(Kind::Data, user_data)) => {
                match Pdu::decode(framing.unwrap(user_data)?).map_err(malformed)? {
                    Pdu::ConcludeResponse if *state == State::Concluding => {
                        *state = State::Releasing;
                        framing.release(out, Kind::Finish, &acse::RELEASE_REQUEST);
                    }
                    Pdu::Request(invoke_id, _) => framing
                        .mms(out, |out| Reject::UNRECOGNIZED_SERVICE.encode(out, Some(invoke_id))),
                    pdu => incoming = interpret(pdu)?,
                }
                if matches!(
                    incoming,
                    Incoming::Response(..) | Incoming::Error(..) | Incoming::Reject(Some(_), _)
                ) {
                    *outstanding = outstanding.saturating_sub(1);
                }
            }
            (State::Releasing, _) => *state = State::Over,
            (_, Unit::Message(Kind::Abort, _)) => {
                return Err(Fault::new(Refusal::Broken, "the server aborted the association"));
            }
            _ => return Err(violation("the server sent a PDU out of turn")),
        }
        Ok(Some((incoming, used)))
    }
}

fn refused() -> Fault {
    Fault::new(Refusal::Broken, "the server refused the association")
}

fn interpret(pdu: Pdu<'_>) -> Result<Incoming<'_>, Fault> {
    Ok(match pdu {
        Pdu::Response(invoke_id, service) => {
            let response = Response::decode(service).map_err(malformed)?;
            Incoming::Response(
                invoke_id,
                response
                    .ok_or_else(|| violation("an answer to a service that we never ask for"))?,
            )
        }
        Pdu::Error(invoke_id, error) => Incoming::Error(invoke_id, error),
        Pdu::Reject(invoke_id, reject) => Incoming::Reject(invoke_id, reject),
        Pdu::Report(about, values) if about == RPT => {
            Incoming::Report(Report::decode(values).map_err(malformed)?)
        }
        Pdu::Report(about, values) => Incoming::Information(about, values),
        _ => return Err(violation("the server sent a PDU out of turn")),
    })
}
