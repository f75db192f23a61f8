//! An outlet and an inlet, joined without a socket and run in virtual time.

mod goose;
mod key_server;
mod protection;
mod rollover;
mod sv;

use std::cell::RefCell;

use triptime_datagram::{Arrival, Body, Sender};
use triptime_framing::ethernet::Frame;
use triptime_measure::{Clock, Heard, Identity, Nanos, Refusal, Stopwatch, VirtualClock};
use triptime_plugin::{Challenge, Keying, Objection, Params, Planning, Result, Secrets, Setup};

use crate::inlet::Inlet;
use crate::outlet::{Outlet, Wire};
use crate::service::Direction;
use crate::settings::Settings;
use crate::variant::{GOOSE, PubSub, R_GOOSE, R_SV, SV};

const ALL: [PubSub; 4] = [GOOSE, SV, R_GOOSE, R_SV];
const HMAC: (&str, &str) = ("security", "hmac-sha256-128");
/// Those of a frame without a tag.
const ADDRESSES: usize = 12;

fn resolve(transport: PubSub, values: &[(&str, &str)]) -> Result<Params, Objection> {
    let mut params = triptime_testkit::keys::params(&transport.keys(), values)?;
    transport.resolve(&mut params, &Secrets::new())?;
    Ok(params)
}

struct Recorder {
    is_routed: bool,
    sent: RefCell<Vec<Vec<u8>>>,
}

impl Wire for Recorder {
    fn begin(&self, packet: &mut Vec<u8>, _: Sender) {
        *packet = vec![1; if self.is_routed { 0 } else { ADDRESSES }];
    }

    fn send(&self, packet: &[u8], _: Sender) -> Result<()> {
        self.sent.borrow_mut().push(packet.to_vec());
        Ok(())
    }
}

struct Pair {
    clock: VirtualClock,
    settings: Settings,
    setup: Setup,
    wire: Recorder,
    outlet: Outlet,
    inlet: Inlet,
}

impl Pair {
    fn new(transport: PubSub, values: &[(&str, &str)]) -> Self {
        let params = resolve(transport, values).unwrap();
        let credentials = transport.credentials(&params, &Secrets::new()).unwrap();
        let settings = Settings::read(&transport, &params).unwrap();
        let setup =
            Setup { stream: 0, subscriber: 0, params, credentials, export_keys: false, view: None };
        Self {
            clock: VirtualClock::stepping(Nanos(100)),
            wire: Recorder { is_routed: transport.is_routed(), sent: RefCell::default() },
            outlet: Outlet::new(&settings, &setup, Direction::Out).unwrap(),
            inlet: Inlet::of_subscriber(&settings, &setup).unwrap(),
            settings,
            setup,
        }
    }

    /// The packets of the next message.
    fn publish(&mut self) -> Vec<Vec<u8>> {
        let mut watch = Stopwatch::publishing(&self.clock, self.clock.now());
        self.outlet.publication.advance(&watch);
        self.outlet.send(&self.wire, &mut watch).unwrap();
        self.wire.sent.take()
    }

    /// Publishes a message of one frame, and returns that frame.
    fn change(&mut self) -> Vec<u8> {
        self.publish().remove(0)
    }

    fn repeat(&mut self) -> Vec<u8> {
        self.clock.wait(self.outlet.next_repeat.unwrap(), None).unwrap();
        let mut watch = Stopwatch::polling(&self.clock, self.clock.now());
        assert!(self.outlet.repeat(&self.wire, &mut watch).unwrap());
        self.wire.sent.take().remove(0)
    }

    fn forge(&mut self, challenge: Challenge) -> Vec<u8> {
        let mut watch = Stopwatch::publishing(&self.clock, self.clock.now());
        self.outlet.challenge(challenge, &self.wire, &mut watch).unwrap();
        self.wire.sent.take().remove(0)
    }

    fn restart_publisher(&mut self) {
        self.outlet = Outlet::new(&self.settings, &self.setup, Direction::Out).unwrap();
    }

    fn hear(&mut self, packet: &[u8]) -> Option<Heard> {
        let (mut watch, mut copy) =
            (Stopwatch::polling(&self.clock, self.clock.now()), packet.to_vec());
        let body = match self.wire.is_routed {
            true => Body::Datagram(&mut copy),
            false => Body::Frame(Frame::decode(packet)?),
        };
        self.inlet.opener.roll(&watch).unwrap();
        self.inlet.receive(
            Arrival { body, is_background: false, peer: Some(0) },
            &mut watch,
            |_, _| (),
        )
    }

    fn hear_change(&mut self) -> Option<Heard> {
        let packet = self.change();
        self.hear(&packet)
    }

    fn hear_repeat(&mut self) -> Option<Heard> {
        let packet = self.repeat();
        self.hear(&packet)
    }

    /// Why a packet is refused, if it is.
    fn cause(&mut self, packet: &[u8]) -> Option<Refusal> {
        if let Some(Heard::Refused { cause, .. }) = self.hear(packet) { Some(cause) } else { None }
    }

    fn count(&self, name: &str) -> u64 {
        self.inlet.evidence()[name].as_u64().unwrap()
    }
}

fn delivered(identity: u64) -> Option<Heard> {
    Some(Heard::Delivered { identity: Identity(identity), recovered: false })
}

fn is_delivered(heard: Option<Heard>) -> bool {
    matches!(heard, Some(Heard::Delivered { .. }))
}

fn refused(identity: u64, cause: Refusal) -> Option<Heard> {
    Some(Heard::Refused { identity: Some(Identity(identity)), cause })
}
