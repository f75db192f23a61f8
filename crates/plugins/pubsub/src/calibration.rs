//! A publisher and a subscriber on one thread, for `triptime calibrate`. Their packets pass through
//! a pair of local sockets, which need no network.

use std::collections::HashMap;
use std::os::unix::net::UnixDatagram;
use std::sync::{LazyLock, Mutex};

use triptime_crypto::{Algorithm, KEYS, Protection};
use triptime_datagram::{Arrival, Body, Sender};
use triptime_framing::ethernet::Frame;
use triptime_measure::{Clock, Heard, Stopwatch, Work, WorkTimer};
use triptime_plugin::keys::COMMON;
use triptime_plugin::{
    Calibration, Credentials, Error, Objection, Params, Planning, Rehearsal, Result, Scheme,
    Secrets, Setup, Value, names,
};
use triptime_sys::clock::SystemClock;

use crate::PubSub;
use crate::inlet::Inlet;
use crate::keys::{MAX_ROUTED_PDU, packet_buffer};
use crate::outlet::{Outlet, Wire};
use crate::service::Direction;
use crate::settings::Settings;
use crate::variant::{GOOSE, R_GOOSE};

/// The shortest GOOSE PDU of a given size that can be made.
const SHORTEST: usize = 90;

/// Times the MACs, signatures and ciphers of GOOSE and Sampled Values, and the stack's own work.
pub struct GooseCalibration;

impl Calibration for GooseCalibration {
    fn usual_schemes(&self) -> Result<Vec<Scheme>> {
        let protections = Protection::usual()?.into_iter().map(|protection| protection.scheme());
        Ok([Scheme::stack()].into_iter().chain(protections).collect())
    }

    fn usual_sizes(&self) -> &'static [usize] {
        &[SHORTEST, 300, 800, 1500]
    }

    fn longest(&self, scheme: &Scheme) -> usize {
        // A long signature fits only in a GOOSE frame, where it takes some of the PDU's room.
        let mut sizes = [MAX_ROUTED_PDU].into_iter().chain((SHORTEST..1500).rev().step_by(20));
        sizes.find(|&size| resolve(scheme, size).is_ok()).unwrap_or(SHORTEST)
    }

    fn knows(&self, scheme: &Scheme) -> bool {
        *scheme == Scheme::stack() || scheme.keys.find::<Algorithm>(&KEYS[0]).is_some()
    }

    fn rehearse(&self, scheme: &Scheme, octets: usize) -> Result<Box<dyn Rehearsal>> {
        let (transport, params) = resolve(scheme, octets)?;
        let settings = Settings::read(&transport, &params)?;
        let credentials = credentials(&params)?;
        let setup =
            Setup { stream: 0, subscriber: 0, params, credentials, export_keys: false, view: None };
        let (sending, receiving) = UnixDatagram::pair()?;
        Ok(Box::new(Pair {
            outlet: Outlet::new(&settings, &setup, Direction::Out)?,
            inlet: Inlet::of_subscriber(&settings, &setup)?,
            wire: Local { socket: sending, is_routed: transport.is_routed() },
            receiving,
            packet: packet_buffer(),
            plain_clock: settings.protection.is_none().then(SystemClock::new).transpose()?,
        }))
    }
}

/// A scheme that encrypts, or a message that outgrows a frame, needs the routed protocol.
fn resolve(scheme: &Scheme, octets: usize) -> Result<(PubSub, Params), Objection> {
    let over = |transport: PubSub| {
        let mut params = scheme.keys.clone();
        params.0.insert(names::SIZE.into(), Value::Integer(octets.max(SHORTEST) as i64));
        params.fill_defaults(&[COMMON, &transport.keys()].concat());
        transport.resolve(&mut params, &Secrets::new()).map(|_| (transport, params))
    };
    over(GOOSE).or_else(|_| over(R_GOOSE))
}

/// Schemes share their keys where they can, since a slow processor takes seconds to make one for RSA.
fn credentials(params: &Params) -> Result<Credentials> {
    static MADE: LazyLock<Mutex<HashMap<(String, usize), Credentials>>> =
        LazyLock::new(Mutex::default);
    let Some(protection) = Protection::read(params)? else { return Ok(Credentials::default()) };
    let family = params.get::<&str>(&KEYS[0])?.split('-').next().unwrap_or_default();
    let kind = (family.to_owned(), protection.key_bits);
    let mut made = MADE.lock().expect("no holder panics");
    let credentials = made
        .get(&kind)
        .cloned()
        .map_or_else(|| Protection::credentials(params, &Secrets::new()), Ok)?;
    made.insert(kind, credentials.clone());
    Ok(credentials)
}

struct Local {
    socket: UnixDatagram,
    is_routed: bool,
}

impl Wire for Local {
    fn begin(&self, packet: &mut Vec<u8>, _: Sender) {
        const ADDRESSES: usize = 12;
        packet.clear();
        packet.resize(if self.is_routed { 0 } else { ADDRESSES }, 1);
    }

    fn send(&self, packet: &[u8], _: Sender) -> Result<()> {
        self.socket.send(packet)?;
        Ok(())
    }
}

struct Pair {
    outlet: Outlet,
    inlet: Inlet,
    wire: Local,
    receiving: UnixDatagram,
    packet: Vec<u8>,
    /// For the stack's own work. That is timed as a whole, with its system call, and not by stages.
    plain_clock: Option<SystemClock>,
}

impl Rehearsal for Pair {
    fn send(&mut self, clock: &dyn Clock) -> Result<()> {
        let of_stages = self.plain_clock.as_ref().map_or(clock, |plain| plain);
        of_stages.tend(of_stages.now());
        let mut timer = WorkTimer::start(clock);
        let mut watch = Stopwatch::publishing(of_stages, of_stages.now());
        self.outlet.publication.advance(&watch);
        self.outlet.send(&self.wire, &mut watch)?;
        if self.plain_clock.is_some() {
            timer.charge(Work::Send.on(0));
        }
        Ok(())
    }

    fn receive(&mut self, clock: &dyn Clock) -> Result<()> {
        let of_stages = self.plain_clock.as_ref().map_or(clock, |plain| plain);
        self.packet.resize(self.outlet.packet.len(), 0);
        let mut timer = WorkTimer::start(clock);
        self.receiving.recv(&mut self.packet)?;
        let body = match self.wire.is_routed {
            true => Some(Body::Datagram(&mut self.packet)),
            false => Frame::decode(&self.packet).map(Body::Frame),
        };
        let mut watch = Stopwatch::polling(of_stages, of_stages.now());
        let heard = body.and_then(|body| {
            self.inlet.receive(
                Arrival { body, is_background: false, peer: Some(0) },
                &mut watch,
                |_, _| (),
            )
        });
        if self.plain_clock.is_some() {
            timer.charge(Work::Receive.on(0));
        }
        match heard {
            Some(Heard::Delivered { .. }) => Ok(()),
            other => Err(Error::Broken(format!("a genuine message was not accepted: {other:?}"))),
        }
    }
}
