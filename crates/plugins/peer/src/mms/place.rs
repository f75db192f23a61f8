//! What both of the library's MMS ends need of their cell.

use std::net::{IpAddr, SocketAddr};

use libiec61850_sys::tls::{Offer, Tls};
use triptime_mms::Mms;
use triptime_plugin::keys::{PATTERN, Pattern};
use triptime_plugin::{Error, Evidence, Result, Setup, Site};
use triptime_stream::{Family, Role};
use triptime_sys::counter;
use triptime_tls::Policy;

use super::hello::Hello;
use super::interceptor::Interceptor;

/// What a client and a server have in common.
pub(crate) struct Place {
    pub(crate) role: Role,
    pub(crate) pattern: Pattern,
    pub(crate) publishes: bool,
    own: IpAddr,
    pub(crate) server: SocketAddr,
    interface: String,
    pub(crate) payload_len: usize,
    pub(crate) tls: Option<(Tls, Policy)>,
    /// Whether the next block is a challenge, and what alters it while that runs.
    pub(crate) rehearses: bool,
    pub(crate) interceptor: Option<Interceptor>,
    /// The TCP payload so far when the block's first message went, and its messages.
    traffic: Option<(u64, u64)>,
    pub(crate) evidence: Evidence,
}

impl Place {
    pub(crate) fn new(
        setup: &Setup,
        site: &Site,
        publishes: bool,
        evidence: Evidence,
    ) -> Result<Self> {
        let (pattern, addresses) = (setup.params.get(&PATTERN)?, site.addresses()?);
        let server_sends = matches!(pattern, Pattern::OneWay | Pattern::Throughput);
        let role = if publishes == server_sends { Role::Server } else { Role::Client };
        let tls = Policy::read(&setup.params)?.map(|policy| {
            let files = policy.pem_files(role, &setup.credentials)?;
            let offer = Offer {
                is_1_3: policy.version == "1.3",
                suite: suite_number(&policy).ok_or(Error::NotReady("no such suite"))?,
                chain: &files.chain,
                key: files.key.expose(),
                authorities: &files.authorities,
                crls: &files.crls,
                pinned: &files.pinned,
                check_dates: policy.check_dates,
            };
            Ok::<_, Error>((Tls::new(&offer)?, policy))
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

    pub(crate) fn tls(&self) -> Option<Tls> {
        self.tls.as_ref().map(|(tls, _)| *tls)
    }

    /// Begins a block. Returns where the library is to listen or to connect.
    pub(crate) fn resume(&mut self) -> Result<SocketAddr> {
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
    pub(crate) fn alter(&self) -> Result<()> {
        self.interceptor.as_ref().ok_or(Error::NotReady("no challenge was announced"))?.arm();
        Ok(())
    }

    /// Once the connection stands, and before its first message.
    pub(crate) fn begin_counting(&mut self) -> Result<()> {
        self.traffic = Some((self.tcp_payload()?, 0));
        Ok(())
    }

    pub(crate) fn count_message(&mut self) {
        self.traffic.iter_mut().for_each(|(_, messages)| *messages += 1);
    }

    /// Ends a block, before its connection is closed. After a challenge, it checks what was negotiated.
    pub(crate) fn park(&mut self) -> Result<()> {
        if let Some((before, messages @ 1..)) = self.traffic.take() {
            self.evidence.wire_bytes =
                Some((self.tcp_payload()?.saturating_sub(before) + messages / 2) / messages);
        }
        let Some((interceptor, (_, policy))) = self.interceptor.take().zip(self.tls.as_ref())
        else {
            return Ok(());
        };
        if interceptor.is_armed() {
            return Err(Error::NotAsNamed(
                "libiec61850 sent no record that could be altered".into(),
            ));
        }
        let Hello { suite, is_1_3, group } = Hello::read(&interceptor.servers_records())
            .ok_or_else(|| Error::NotAsNamed("the server sent no hello".into()))?;
        if (Some(suite), is_1_3) != (suite_number(policy), policy.version == "1.3") {
            return Err(Error::NotAsNamed(format!(
                "the handshake settled on something that the variant does not name: suite {suite:#06x}"
            )));
        }
        let found = [("suite", policy.suite_name()), ("tls_version", &policy.version)];
        self.evidence.details.extend(
            found
                .into_iter()
                .chain(group.as_deref().map(|group| ("group", group)))
                .map(|(name, value)| (name.into(), value.into())),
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

pub(crate) fn suite_number(policy: &Policy) -> Option<u16> {
    SUITES.iter().find(|(name, _)| *name == policy.suite_name()).map(|&(_, number)| number)
}
