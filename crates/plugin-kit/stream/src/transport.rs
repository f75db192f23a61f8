//! A whole transport from a protocol.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener};
use std::rc::Rc;

use triptime_plugin::keys::{PATTERN, Pattern};
use triptime_plugin::{
    self as transport, Challenge, Credentials, Delivery, Description, Emission, Endpoint, Ends,
    Error, Flow, Key, Keying, Kind, Layer, LiveSafety, Objection, Packet, PacketRate, Params,
    Planning, Publisher, Result, Secrets, Setup, Site, TakenNumbers, TransportPlan, Value,
};
use triptime_tls::{Context, Policy, Usage};

use crate::end::{End, Side};
use crate::{Hub, Limits, Protocol, Role};

/// What sets one protocol over TCP apart.
pub trait Family: Send + Sync {
    /// Its value of `transport`.
    const NAME: &'static str;
    /// One line for `triptime list`.
    const SUMMARY: &'static str;
    /// Its `size` key.
    const SIZE: Key;
    /// The server's port in the clear, and behind TLS.
    const PORTS: [u16; 2];
    /// The parts of a handshake: TCP's, TLS's, and its own.
    const HANDSHAKE_STAGES: &'static [&'static str];

    /// Any keys besides.
    const KEYS: &'static [Key] = &[];

    /// Gives keys the values that follow from the cell's files, before any default is filled in.
    fn import(params: &mut Params, files: &Secrets) -> Result<(), Objection> {
        let _ = (params, files);
        Ok(())
    }

    /// The most octets that a message of this `size` has with the protocol's own headers.
    fn framed_len(size: usize) -> usize {
        size
    }

    /// The protocol for messages of `size` octets, which the server starts if `server_sends` and
    /// otherwise answers.
    fn protocol(size: usize, server_sends: bool) -> Box<dyn Protocol>;
}

/// The transport of a [`Family`].
pub struct Connected<F>(pub F);

/// The scenario key.
pub const PORT: Key = Key::new(
    "port",
    Kind::Integer(1, 65_535),
    "The server's TCP port. By default the protocol's own, in the clear or behind TLS",
);
const DEFAULT_SIZE: i64 = 128;

/// A site's listening sockets by port. Its cells share them, since only one runs at a time.
#[derive(Default)]
struct Listeners(RefCell<HashMap<u16, Rc<TcpListener>>>);

impl<F: Family> Connected<F> {
    fn port(params: &Params) -> Result<u16, Objection> {
        Ok(params.find(&PORT).unwrap_or(F::PORTS[usize::from(Policy::read(params)?.is_some())]))
    }

    /// A message at its longest. A handshake has none.
    fn message(params: &Params) -> Result<Option<Packet>, Objection> {
        let policy = Policy::read(params)?;
        let sealed = |plain| policy.as_ref().map_or(plain, |policy| policy.sealed_len(plain));
        Ok(params.find(&F::SIZE).map(|size| Packet::Segments(sealed(F::framed_len(size)))))
    }

    fn open(setup: &Setup, site: &mut Site, publishing: bool) -> Result<End> {
        let (pattern, policy) = (setup.params.get(&PATTERN)?, Policy::read(&setup.params)?);
        let server_sends = matches!(pattern, Pattern::OneWay | Pattern::Throughput);
        let role = if publishing == server_sends { Role::Server } else { Role::Client };
        let (addresses, port) = (site.addresses()?.clone(), Self::port(&setup.params)?);
        let side = match role {
            Role::Client => {
                Side::Client { from: addresses.own, to: SocketAddr::new(addresses.others[0], port) }
            }
            Role::Server => Side::Server(listener(site, SocketAddr::new(addresses.own, port))?),
        };

        let tls = policy.as_ref().map(|policy| {
            Context::new(policy, role, &setup.credentials, setup.export_keys && publishing)
        });
        let protocol =
            F::protocol(setup.params.find(&F::SIZE).unwrap_or(DEFAULT_SIZE as usize), server_sends);
        Ok(End::new(
            Hub::new(protocol, tls.transpose()?, Limits::default())?
                .confined(site.interface(0)?, addresses.others),
            side,
            policy,
            pattern == Pattern::Handshake,
        ))
    }
}

/// What one end sends for so many handshakes a second. Each takes up to a few dozen segments, with
/// large certificates.
pub fn handshakes(per_second: f64) -> PacketRate {
    PacketRate { packet: Packet::Segments(0), per_second: 32.0 * per_second }
}

/// What one end sends to renew a cell's TLS keys, if they are renewed.
pub fn rekeys(params: &Params) -> Result<Option<PacketRate>, Objection> {
    let every = Policy::read(params)?.and_then(|policy| policy.rekey_every);
    // However rare they are, the frames of one go within a second.
    Ok(every.map(|every| handshakes((1e9 / every.0 as f64).max(1.0))))
}

/// The client of a cell whose server is someone else's. It takes its leave after each block.
pub fn visit(
    protocol: Box<dyn Protocol>,
    to: SocketAddr,
    setup: &Setup,
    site: &Site,
) -> Result<Box<dyn Publisher>> {
    let (policy, addresses) = (Policy::read(&setup.params)?, site.addresses()?);
    if addresses.others != [to.ip()] {
        return Err(Error::Unsupported(format!("its job is not for {}", to.ip())));
    }
    let tls = policy
        .as_ref()
        .map(|policy| Context::new(policy, Role::Client, &setup.credentials, setup.export_keys));
    let hub = Hub::new(protocol, tls.transpose()?, Limits::default())?
        .confined(site.interface(0)?, Vec::new());
    let handshakes = setup.params.get::<Pattern>(&PATTERN)? == Pattern::Handshake;
    Ok(Box::new(
        End::new(hub, Side::Client { from: addresses.own, to }, policy, handshakes).into_guest(),
    ))
}

fn listener(site: &mut Site, address: SocketAddr) -> Result<Rc<TcpListener>> {
    let listeners = site.shared(|_| Ok(Listeners::default()))?;
    let (mut listeners, interface) = (listeners.0.borrow_mut(), site.interface(0)?);
    let bind = || {
        Hub::bind_on(Some(interface), address)
            .map(Rc::new)
            .map_err(Error::during(format!("listening on {address}")))
    };
    let listener = listeners.get(&address.port()).cloned().map_or_else(bind, Ok)?;
    listeners.insert(address.port(), listener.clone());
    Ok(listener)
}

impl<F: Family> Planning for Connected<F> {
    fn describe(&self) -> Description {
        Description {
            name: F::NAME,
            summary: F::SUMMARY,
            patterns: &[
                Pattern::OneWay,
                Pattern::RoundTrip,
                Pattern::Handshake,
                Pattern::Throughput,
            ],
            stages: |pattern| {
                if pattern == Pattern::Handshake {
                    F::HANDSHAKE_STAGES
                } else {
                    &["encode", "protect", "verify", "decode"]
                }
            },
            has_subscriber: true,
            libraries: triptime_tls::libraries,
        }
    }

    fn keys(&self) -> Vec<Key> {
        [&triptime_tls::KEYS[..], F::KEYS, &[F::SIZE, PORT]].concat()
    }

    fn import(&self, params: &mut Params, files: &Secrets, _: bool) -> Result<(), Objection> {
        F::import(params, files)
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        if params.get::<Pattern>(&PATTERN)? == Pattern::Handshake {
            params.collapse(&F::SIZE);
        } else {
            params.default_to(&F::SIZE, Value::Integer(DEFAULT_SIZE));
        }
        let policy = Policy::resolve(params, files, tls_usage(params))?;
        Ok(TransportPlan {
            weak: policy.as_ref().and_then(Policy::weakness),
            security_properties: policy.as_ref().map(Policy::security_properties),
            flows: Vec::from_iter(Self::message(params)?.map(Flow::measured)),
            payload_bytes: params.find(&F::SIZE),
            challenges: &[Challenge::Altered],
            layer: Layer::Ipv4,
            delivery: Delivery::Connection,
            schemes: Some(
                policy.map(|policy| policy.schemes(tls_usage(params))).unwrap_or_default(),
            ),
            ..TransportPlan::default()
        })
    }
}

impl<F: Family> Keying for Connected<F> {
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Ok(Policy::credentials(params, files)?)
    }
}

impl<F: Family> LiveSafety for Connected<F> {
    /// Each segment may be acknowledged, or be answered.
    fn emission(
        &self,
        Setup { params, .. }: &Setup,
        _: transport::Role,
        rate: f64,
    ) -> Result<Option<Emission>> {
        let messages = Self::message(params)?
            .map_or(handshakes(rate), |packet| PacketRate { packet, per_second: 2.0 * rate });
        let packets = [messages].into_iter().chain(rekeys(params)?).collect();
        Ok(Some(Emission { packets, ..Emission::default() }))
    }

    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        params.set(&PORT, Value::Integer(taken.claim_port("TCP port", Self::port(params)?).into()));
        Ok(())
    }
}

impl<F: Family> Ends for Connected<F> {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        Ok(Box::new(Self::open(setup, site, true)?))
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        Ok(Box::new(Self::open(setup, site, false)?))
    }
}

/// What a cell opens its TLS sessions for.
pub fn tls_usage(params: &Params) -> Usage {
    if params.find(&PATTERN) == Some(Pattern::Handshake) { Usage::Handshakes } else { Usage::Data }
}
