//! A whole transport from a protocol.

use std::cell::RefCell;
use std::collections::HashMap;
use std::net::{SocketAddr, TcpListener};
use std::rc::Rc;

use triptime_measure::Nanos;
use triptime_plugin::keys::{CLIENTS, DEADLINE, FIND_MAX, MESSAGES, PATTERN, Pattern, RATE};
use triptime_plugin::{
    self as transport, Challenge, Credentials, Delivery, Description, Emission, Endpoint, Ends,
    Error, Flow, Key, Keying, Kind, Layer, LiveSafety, Objection, Packet, PacketRate, Params,
    Planning, Publisher, Result, Secrets, Setup, Site, TakenNumbers, TransportPlan, Value,
};
use triptime_tls::{Context, Policy, Usage};

use crate::end::{End, Manner, Side};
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

    /// Whether a round trip's request is short, whatever the size of its answer.
    const HAS_SHORT_REQUESTS: bool = false;

    /// Any keys besides.
    fn keys() -> Vec<Key> {
        Vec::new()
    }

    /// Gives keys the values that follow from the cell's files, before any default is filled in.
    fn import(params: &mut Params, files: &Secrets) -> Result<(), Objection> {
        let _ = (params, files);
        Ok(())
    }

    /// Completes and checks its own keys, once `size` has its default.
    fn resolve(params: &mut Params, files: &Secrets) -> Result<(), Objection> {
        let _ = (params, files);
        Ok(())
    }

    /// The most octets in each of the writes that one client's message takes, with the protocol's
    /// own headers. A handshake has none.
    fn writes(params: &Params) -> Vec<usize> {
        Vec::from_iter(params.find(&Self::SIZE))
    }

    /// Whether a resolved cell's server keeps its messages for a client that is away.
    fn keeps_backlog(params: &Params) -> bool {
        let _ = params;
        false
    }

    /// Whether a resolved cell's set-up has cryptography besides that of TLS.
    fn has_own_cryptography(params: &Params) -> bool {
        let _ = params;
        false
    }

    /// Adds its own to the credentials of TLS.
    fn add_credentials(
        params: &Params,
        files: &Secrets,
        credentials: &mut Credentials,
    ) -> Result<()> {
        let _ = (params, files, credentials);
        Ok(())
    }

    /// As [`Keying::conceal`].
    fn conceal(credentials: &Credentials, frame: &mut [u8]) {
        let _ = (credentials, frame);
    }

    /// The protocol for one end of a resolved cell.
    fn protocol(
        params: &Params,
        role: Role,
        credentials: &Credentials,
    ) -> Result<Box<dyn Protocol>>;
}

/// The transport of a [`Family`].
pub struct Connected<F>(pub F);

/// The scenario key.
pub const PORT: Key = Key::new(
    "port",
    Kind::Integer(1, 65_535),
    "The server's TCP port. By default the protocol's own, in the clear or behind TLS",
);
/// The default of a family's `size`.
pub const USUAL_SIZE: usize = 128;
/// By default a cell has about so many handshakes, in at least so many messages.
const USUAL_HANDSHAKES: [usize; 2] = [3000, 32];

/// A site's listening sockets by port. Its cells share them, since only one runs at a time.
#[derive(Default)]
struct Listeners(RefCell<HashMap<u16, Rc<TcpListener>>>);

impl<F: Family> Connected<F> {
    fn port(params: &Params) -> Result<u16, Objection> {
        Ok(params.find(&PORT).unwrap_or(F::PORTS[usize::from(Policy::read(params)?.is_some())]))
    }

    /// One client's part of a message, at its longest. A handshake has none.
    fn message(params: &Params) -> Result<Vec<Packet>, Objection> {
        let policy = Policy::read(params)?;
        let sealed = |plain| policy.as_ref().map_or(plain, |policy| policy.sealed_len(plain));
        Ok(F::writes(params).into_iter().map(|plain| Packet::Segments(sealed(plain))).collect())
    }

    fn open(setup: &Setup, site: &mut Site, publishing: bool) -> Result<End> {
        let Setup { params, credentials, .. } = setup;
        let server_sends = matches!(params.get(&PATTERN)?, Pattern::OneWay | Pattern::Throughput);
        let role = if publishing == server_sends { Role::Server } else { Role::Client };
        let (addresses, port) = (site.addresses()?.clone(), Self::port(params)?);
        let side = match role {
            Role::Client => {
                Side::Client { from: addresses.own, to: SocketAddr::new(addresses.others[0], port) }
            }
            Role::Server => Side::Server(listener(site, SocketAddr::new(addresses.own, port))?),
        };
        let manner = Manner { keeps_backlog: F::keeps_backlog(params), ..manner(params)? };
        let hub = hub(
            F::protocol(params, role, credentials)?,
            role,
            setup,
            setup.export_keys && publishing,
        )?;
        Ok(End::new(hub.confined(site.interface(0)?, addresses.others), side, manner))
    }
}

fn manner(params: &Params) -> Result<Manner, Objection> {
    Ok(Manner {
        policy: Policy::read(params)?,
        clients: params.get(&CLIENTS)?,
        handshakes: params.get::<Pattern>(&PATTERN)? == Pattern::Handshake,
        keeps_backlog: false,
        is_guest: false,
    })
}

fn hub(protocol: Box<dyn Protocol>, role: Role, setup: &Setup, logs_keys: bool) -> Result<Hub> {
    let Setup { params, credentials, .. } = setup;
    let tls =
        Policy::read(params)?.map(|policy| Context::new(&policy, role, credentials, logs_keys));
    Hub::new(
        protocol,
        tls.transpose()?,
        Limits::of_cell(params.get(&CLIENTS)?, params.get(&DEADLINE)?),
    )
}

/// Gives defaults to a cell in which many clients start at once, and so take long for each message.
pub fn prefer_few_crowds(params: &mut Params) {
    if params.find(&PATTERN) != Some(Pattern::Handshake) {
        return;
    }
    let [handshakes, fewest] = USUAL_HANDSHAKES;
    if params.find(&FIND_MAX) == Some(CLIENTS.name) {
        // The deadline is to limit a crowd, and not the crowd that follows it.
        let deadline = params.find(&DEADLINE).unwrap_or(Nanos::seconds(1));
        params.default_to(&RATE, Value::number((0.5e9 / deadline.0 as f64).min(1000.0)));
    } else if let Some(clients) = params.find::<usize>(&CLIENTS).filter(|&clients| clients > 1) {
        params.default_to(&MESSAGES, Value::Integer((handshakes / clients).max(fewest) as i64));
    }
}

/// What one end sends for so many handshakes a second. Each takes up to a few dozen segments, with
/// large certificates.
pub fn handshakes(per_second: f64) -> PacketRate {
    PacketRate { packet: Packet::Segments(0), per_second: 32.0 * per_second }
}

/// What one end sends for handshakes that are no messages: to renew its TLS keys, and to set up
/// the standing connections of further clients.
pub fn other_handshakes(params: &Params) -> Result<Option<PacketRate>, Objection> {
    let Manner { policy, clients, handshakes: are_messages, .. } = manner(params)?;
    // However rare they are, the frames of one go within a second.
    let rekeys =
        policy.and_then(|policy| policy.rekey_every).map(|every| (1e9 / every.0 as f64).max(1.0));
    let setting_up = (clients > 1 && !are_messages).then_some(1.0);
    Ok(rekeys.or(setting_up).map(|each| handshakes(each * clients as f64)))
}

/// The client of a cell whose server is someone else's. It takes its leave after each block.
pub fn visit(
    protocol: Box<dyn Protocol>,
    to: SocketAddr,
    setup: &Setup,
    site: &Site,
) -> Result<Box<dyn Publisher>> {
    let addresses = site.addresses()?;
    if addresses.others != [to.ip()] {
        return Err(Error::Unsupported(format!("its job is not for {}", to.ip())));
    }
    let hub = hub(protocol, Role::Client, setup, setup.export_keys)?
        .confined(site.interface(0)?, Vec::new());
    let manner = Manner { is_guest: true, ..manner(&setup.params)? };
    Ok(Box::new(End::new(hub, Side::Client { from: addresses.own, to }, manner)))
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
        [&triptime_tls::KEYS[..], &F::keys(), &[F::SIZE, CLIENTS, PORT]].concat()
    }

    fn import(&self, params: &mut Params, files: &Secrets, _: bool) -> Result<(), Objection> {
        prefer_few_crowds(params);
        F::import(params, files)
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        if params.get::<Pattern>(&PATTERN)? == Pattern::Handshake {
            params.collapse(&F::SIZE);
        } else {
            params.default_to(&F::SIZE, Value::Integer(USUAL_SIZE as i64));
        }
        F::resolve(params, files)?;
        let keeps_backlog = F::keeps_backlog(params);
        let usage = if keeps_backlog { Usage::Reconnecting } else { tls_usage(params) };
        let (policy, clients) =
            (Policy::resolve(params, files, usage)?, params.get::<usize>(&CLIENTS)?);
        // No processor file has the time of a family's own cryptography.
        let is_charged = usage == Usage::Data || !F::has_own_cryptography(params);
        Ok(TransportPlan {
            weak: policy.as_ref().and_then(Policy::weakness),
            security_properties: policy.as_ref().map(Policy::security_properties),
            flows: Self::message(params)?.repeat(clients).into_iter().map(Flow::measured).collect(),
            has_short_requests: F::HAS_SHORT_REQUESTS,
            payload_bytes: params.find(&F::SIZE).map(|size: usize| size * clients),
            extra_clients: clients - 1,
            keeps_backlog,
            challenges: &[Challenge::Altered],
            layer: Layer::Ipv4,
            delivery: Delivery::Connection,
            schemes: is_charged
                .then(|| policy.map(|policy| policy.schemes(usage)).unwrap_or_default()),
            ..TransportPlan::default()
        })
    }
}

impl<F: Family> Keying for Connected<F> {
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        let mut credentials = Policy::credentials(params, files)?;
        F::add_credentials(params, files, &mut credentials)?;
        Ok(credentials)
    }

    fn conceal(&self, credentials: &Credentials, frame: &mut [u8]) {
        F::conceal(credentials, frame);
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
        let rate = rate * params.get::<f64>(&CLIENTS)?;
        let messages = Self::message(params)?.into_iter();
        let mut packets =
            Vec::from_iter(messages.map(|packet| PacketRate { packet, per_second: 2.0 * rate }));
        packets.extend(packets.is_empty().then(|| handshakes(rate)));
        packets.extend(other_handshakes(params)?);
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
