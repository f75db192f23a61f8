//! The library's client: it takes reports, reads, or makes one association after another.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use libiec61850_sys::client::{Client, Event};
use libiec61850_sys::server::{BLOCK, PAYLOAD};
use triptime_measure::{Heard, Identity, Instant, Nanos, Refusal, Stopwatch};
use triptime_plugin::keys::Pattern;
use triptime_plugin::{Challenge, Endpoint, Error, Evidence, Interest, Publisher, Result};
use triptime_sys::clock::monotonic;

use super::place::Place;
use crate::inbox::Inbox;

/// After a connection has failed.
const RETRY_AFTER: Nanos = Nanos::millis(20);
/// The library allows five, and still counts one while it calls the listener with its answer.
const MOST_READS: u32 = 4;

/// What a connection's listener shares with the measured thread.
#[derive(Default)]
struct State {
    /// It was made, and we have not begun to close it.
    is_up: AtomicBool,
    reads: AtomicU32,
}

pub(super) struct Calling {
    place: Place,
    server: SocketAddr,
    inbox: Arc<Inbox>,
    /// For handshakes, the next one's, until that has been made.
    client: Option<(Client, Arc<State>)>,
    /// Whether that one has been told to connect.
    is_used: bool,
    connect_at: Instant,
    numbered: u64,
}

impl Calling {
    pub(super) fn new(place: Place) -> Result<Self> {
        let (server, inbox) = (place.server, Arc::new(Inbox::new(place.publishes)?));
        Ok(Self {
            place,
            server,
            inbox,
            client: None,
            is_used: false,
            connect_at: Instant::ORIGIN,
            numbered: 0,
        })
    }

    fn is_up(&self) -> bool {
        self.client.as_ref().is_some_and(|(_, state)| state.is_up.load(SeqCst))
    }

    fn close(&mut self) {
        self.client.take().inspect(|(_, state)| state.is_up.store(false, SeqCst));
    }

    /// Closes any connection, and makes a client for the next.
    fn renew(&mut self) -> Result<()> {
        self.close();
        let (inbox, state) = (self.inbox.clone(), Arc::new(State::default()));
        let shared = state.clone();
        let listener = Arc::new(move |event| {
            let broken = |identity| Heard::Refused { identity, cause: Refusal::Broken };
            if matches!(event, Event::Answer(_) | Event::NoAnswer(_)) {
                shared.reads.fetch_sub(1, SeqCst);
            }
            let heard = match event {
                Event::Report(count) => {
                    Heard::Delivered { identity: Identity(count as u64), recovered: false }
                }
                Event::Answer(id) => {
                    Heard::Delivered { identity: Identity(id.into()), recovered: false }
                }
                Event::NoAnswer(id) => broken(Some(Identity(id.into()))),
                Event::Closed if shared.is_up.swap(false, SeqCst) => broken(None),
                Event::Closed => return,
            };
            inbox.element_setup(heard, 0);
        });
        (self.client, self.is_used) =
            (Some((Client::new(self.place.tls(), listener)?, state)), false);
        Ok(())
    }

    /// Returns whether it succeeded. The library waits within the call.
    fn connect(&mut self) -> Result<bool> {
        let (client, state) = self.client.as_mut().ok_or(Error::NotReady("no client is ready"))?;
        let subscribes = !self.place.publishes;
        let made = client
            .connect(self.server)
            .and_then(|()| if subscribes { client.enable_reports(BLOCK) } else { Ok(()) });
        state.is_up.store(made.is_ok(), SeqCst);
        self.is_used = true;
        self.place.evidence.last_error = made.as_ref().err().map(ToString::to_string);
        Ok(made.is_ok())
    }

    fn read(&mut self) -> Result<Identity> {
        let (client, state) = self.client.as_mut().ok_or(Error::NotReady("no client is ready"))?;
        state.reads.fetch_add(1, SeqCst);
        match client.read(PAYLOAD) {
            // The connection has just ended, and the message is lost with it.
            Err(_) if !state.is_up.load(SeqCst) => Ok(self.own_identity()),
            sent => Ok(Identity(sent?.into())),
        }
    }

    /// Apart from any invoke id.
    fn own_identity(&mut self) -> Identity {
        self.numbered += 1;
        Identity(1 << 32 | self.numbered)
    }

    /// When there is a connection to make, or a handshake's to close.
    fn next_chore(&self) -> Option<Instant> {
        let is_reading =
            self.client.as_ref().is_some_and(|(_, state)| state.reads.load(SeqCst) > 0);
        match self.place.pattern {
            Pattern::Handshake => {
                (self.is_used && !(is_reading && self.is_up())).then_some(Instant::ORIGIN)
            }
            _ => (!self.is_up()).then_some(self.connect_at),
        }
    }
}

impl Endpoint for Calling {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.inbox.clear();
        (self.server, self.connect_at) = (self.place.resume()?, Instant::ORIGIN);
        self.renew()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if let Some((heard, _)) = self.inbox.take(watch) {
            return Ok(Some(heard));
        }
        if self.next_chore().is_some_and(|due| due <= watch.last()) {
            watch.pause();
            self.renew()?;
            if self.place.pattern != Pattern::Handshake && self.connect()? {
                self.place.begin_counting()?;
            }
            self.connect_at = monotonic() + RETRY_AFTER;
            // Closing a handshake's connection is not timed, and limits the rate.
            return Ok((self.place.pattern == Pattern::Handshake).then_some(Heard::Other));
        }
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        let of_inbox = self.inbox.interest();
        Interest { timer: of_inbox.timer.into_iter().chain(self.next_chore()).min(), ..of_inbox }
    }

    fn park(&mut self) -> Result<u64> {
        let parked = self.place.park();
        self.close();
        parked.map(|()| 0)
    }

    fn evidence(&self) -> Evidence {
        self.place.evidence.clone()
    }
}

impl Publisher for Calling {
    fn is_ready(&self) -> bool {
        match (self.place.pattern, &self.client) {
            (Pattern::Handshake, client) => client.is_some() && !self.is_used,
            (_, client) => {
                self.is_up()
                    && client
                        .as_ref()
                        .is_some_and(|(_, state)| state.reads.load(SeqCst) < MOST_READS)
            }
        }
    }

    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        watch.hand_over();
        if self.place.pattern != Pattern::Handshake {
            self.place.count_message();
            return self.read();
        }
        let identity = self.own_identity();
        let heard = match self.connect()? {
            true => Heard::Delivered { identity, recovered: false },
            false => Heard::Refused { identity: Some(identity), cause: Refusal::Broken },
        };
        self.inbox.element_setup(heard, 0);
        Ok(identity)
    }

    fn expect_challenge(&mut self) {
        self.place.rehearses = true;
    }

    fn challenge(&mut self, _: Challenge, _: &mut Stopwatch<'_>) -> Result<Identity> {
        if !self.is_up() && !self.connect()? {
            return Err(Error::Broken(
                "no association could be made to check that security is on".into(),
            ));
        }
        self.place.alter()?;
        self.read()
    }
}
