//! MMS. The library's server has the variables that our client asks for, and its client asks for ours.

mod calling;
mod hello;
mod interceptor;
mod serving;

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result, ensure};
use libiec61850_sys::tls::{Offer, Tls};
use serde_json::json;
use triptime_mms::Mms;
use triptime_stream::{Connected, Family, Role};
use triptime_sys::counter;
use triptime_tls::Policy;
use triptime_transport::keys::{PATTERN, Pattern};
use triptime_transport::{
    Endpoint, Evidence, Objection, Params, Profile, Publisher, Secrets, Setup, Site, Transport,
};

use self::calling::Calling;
use self::hello::Hello;
use self::interceptor::Interceptor;
use self::serving::Serving;
use crate::{Ends, Shared, refuse};

/// It holds a string's length in 15 bits, and a few reports in its buffer.
const LONGEST_PDU: usize = 16_384;

/// The suites that mbed TLS has by default, with their IANA numbers.
const SUITES: [(&str, u16); 26] = [
    ("TLS_AES_128_GCM_SHA256", 0x1301),
    ("TLS_AES_256_GCM_SHA384", 0x1302),
    ("TLS_CHACHA20_POLY1305_SHA256", 0x1303),
    ("TLS_AES_128_CCM_SHA256", 0x1304),
    ("TLS_AES_128_CCM_8_SHA256", 0x1305),
    ("TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", 0xc02f),
    ("TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384", 0xc030),
    ("TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256", 0xcca8),
    ("TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256", 0xc027),
    ("TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA", 0xc013),
    ("TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256", 0xc02b),
    ("TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384", 0xc02c),
    ("TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256", 0xcca9),
    ("TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256", 0xc023),
    ("TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA", 0xc009),
    ("TLS_DHE_RSA_WITH_AES_128_GCM_SHA256", 0x009e),
    ("TLS_DHE_RSA_WITH_AES_256_GCM_SHA384", 0x009f),
    ("TLS_DHE_RSA_WITH_AES_128_CBC_SHA256", 0x0067),
    ("TLS_DHE_RSA_WITH_AES_128_CBC_SHA", 0x0033),
    ("TLS_DHE_RSA_WITH_AES_256_CBC_SHA", 0x0039),
    ("TLS_RSA_WITH_AES_128_CBC_SHA256", 0x003c),
    ("TLS_RSA_WITH_AES_256_CBC_SHA256", 0x003d),
    ("TLS_RSA_WITH_AES_128_GCM_SHA256", 0x009c),
    ("TLS_RSA_WITH_AES_256_GCM_SHA384", 0x009d),
    ("TLS_RSA_WITH_AES_128_CBC_SHA", 0x002f),
    ("TLS_RSA_WITH_AES_256_CBC_SHA", 0x0035),
];

fn suite_number(policy: &Policy) -> Option<u16> {
    SUITES.iter().find(|(name, _)| *name == policy.suite_name()).map(|&(_, number)| number)
}

impl Shared for Connected<Mms> {
    fn resolve_with(
        &self,
        ends: Ends,
        params: &mut Params,
        files: &Secrets,
    ) -> Result<Profile, Objection> {
        let (profile, pattern) = (self.resolve(params, files)?, params.get::<Pattern>(&PATTERN)?);
        refuse([
            (
                ends.publisher && pattern == Pattern::Throughput,
                "drops the reports that it cannot send, so it has no top rate",
            ),
            (params.0.contains_key("port"), "is given the standard ports"),
            (params.find(&Mms::SIZE) > Some(LONGEST_PDU), "is given PDUs of at most 16384 octets"),
        ])?;
        let Some(policy) = Policy::read(params)? else { return Ok(profile) };
        let group = params.0.get("group").map(ToString::to_string).unwrap_or_default();
        refuse([
            (policy.version.as_str() < "1.2", "has no TLS before 1.2"),
            (suite_number(&policy).is_none(), "does not have this suite"),
            (
                !["rsa", "ecdsa"].iter().any(|it| policy.certificate.name().starts_with(it)),
                "has only RSA and ECDSA certificates",
            ),
            (
                policy.certificate.rsa_bits().is_some_and(|bits| bits < 2048),
                "refuses RSA keys under 2048 bits",
            ),
            (group.contains("MLKEM"), "has no post-quantum group"),
            (policy.resumption, "does not say whether it has resumed a session"),
            (policy.rekey_every.is_some(), "does not say when it has renewed its keys"),
        ])?;
        if ends.publisher && ends.subscriber {
            // It cannot be told a group. The evidence has the one that it chose.
            params.0.retain(|name, _| name != "group" && name != "backend");
        }
        Ok(profile)
    }

    fn their_publisher(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Publisher>> {
        let place = Place::new(setup, site, true, evidence)?;
        Ok(if place.role == Role::Server {
            Box::new(Serving::new(place))
        } else {
            Box::new(Calling::new(place)?)
        })
    }

    fn their_subscriber(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Endpoint>> {
        let place = Place::new(setup, site, false, evidence)?;
        Ok(if place.role == Role::Server {
            Box::new(Serving::new(place))
        } else {
            Box::new(Calling::new(place)?)
        })
    }
}

/// What a client and a server have in common.
struct Place {
    role: Role,
    pattern: Pattern,
    publishes: bool,
    own: IpAddr,
    server: SocketAddr,
    interface: String,
    payload_len: usize,
    tls: Option<(Tls, Policy)>,
    /// Whether the next block is a challenge, and what alters it while that runs.
    rehearses: bool,
    interceptor: Option<Interceptor>,
    /// The TCP payload so far when the block's first message went, and its messages.
    traffic: Option<(u64, u64)>,
    evidence: Evidence,
}

impl Place {
    fn new(setup: &Setup, site: &Site, publishes: bool, evidence: Evidence) -> Result<Self> {
        let (pattern, addresses) = (setup.params.get(&PATTERN)?, site.addresses()?);
        let server_sends = matches!(pattern, Pattern::OneWay | Pattern::Throughput);
        let role = if publishes == server_sends { Role::Server } else { Role::Client };
        let tls = Policy::read(&setup.params)?.map(|policy| {
            let files = policy.pem_files(role, &setup.credentials)?;
            let offer = Offer {
                is_1_3: policy.version == "1.3",
                suite: suite_number(&policy).context("no such suite")?,
                chain: &files.chain,
                key: files.key.expose(),
                authorities: &files.authorities,
                crls: &files.crls,
                pinned: &files.pinned,
                check_dates: policy.check_dates,
            };
            anyhow::Ok((Tls::new(&offer)?, policy))
        });
        let host = if role == Role::Server { addresses.own } else { addresses.others[0] };
        Ok(Self {
            role,
            pattern,
            publishes,
            own: addresses.own,
            server: SocketAddr::new(host, Mms::PORTS[usize::from(tls.is_some())]),
            interface: site.interface(0)?.into(),
            payload_len: Mms::payload_len(setup.params.find(&Mms::SIZE).unwrap_or(0), server_sends),
            tls: tls.transpose()?,
            rehearses: false,
            interceptor: None,
            traffic: None,
            evidence,
        })
    }

    fn tls(&self) -> Option<Tls> {
        self.tls.as_ref().map(|(tls, _)| *tls)
    }

    /// Begins a block. Returns where the library is to listen or to connect.
    fn resume(&mut self) -> Result<SocketAddr> {
        self.traffic = None;
        if !std::mem::take(&mut self.rehearses) {
            return Ok(self.server);
        }
        let beside = SocketAddr::new(self.own, self.server.port() + 1);
        let [front, back] =
            if self.role == Role::Server { [self.server, beside] } else { [beside, self.server] };
        self.interceptor = Some(Interceptor::start(front, back, self.role)?);
        Ok(beside)
    }

    /// Has the next record that this end sends altered.
    fn alter(&self) -> Result<()> {
        self.interceptor.as_ref().context("no challenge was announced")?.arm();
        Ok(())
    }

    /// Once the connection stands, and before its first message.
    fn begin_counting(&mut self) -> Result<()> {
        self.traffic = Some((self.tcp_payload()?, 0));
        Ok(())
    }

    fn count_message(&mut self) {
        self.traffic.iter_mut().for_each(|(_, messages)| *messages += 1);
    }

    /// Ends a block, before its connection is closed. After a challenge, it checks what was negotiated.
    fn park(&mut self) -> Result<()> {
        if let Some((before, messages @ 1..)) = self.traffic.take() {
            self.evidence.insert(
                "wire_bytes".into(),
                json!((self.tcp_payload()?.saturating_sub(before) + messages / 2) / messages),
            );
        }
        let Some((interceptor, (_, policy))) = self.interceptor.take().zip(self.tls.as_ref())
        else {
            return Ok(());
        };
        ensure!(!interceptor.is_armed(), "libiec61850 sent no record that could be altered");
        let Hello { suite, is_1_3, group } =
            Hello::read(&interceptor.servers_records()).context("the server sent no hello")?;
        ensure!(
            (Some(suite), is_1_3) == (suite_number(policy), policy.version == "1.3"),
            "the handshake settled on something that the cell does not name: suite {suite:#06x}"
        );
        let found = [("suite", policy.suite_name()), ("tls_version", &policy.version)];
        self.evidence.extend(
            found
                .into_iter()
                .chain(group.as_deref().map(|it| ("group", it)))
                .map(|(name, it)| (name.into(), it.into())),
        );
        Ok(())
    }

    /// In both directions. Linux's segments have 66 octets of headers.
    fn tcp_payload(&self) -> Result<u64> {
        Ok(counter::traffic(&self.interface)?
            .iter()
            .map(|[octets, frames]| octets.saturating_sub(66 * frames))
            .sum())
    }
}
