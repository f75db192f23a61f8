//! A tunnel's scenario keys, and a cell's values for them.

use triptime_measure::Nanos;
use triptime_plugin::{Encapsulation, FromValue, Key, Kind, Objection, Params, Value, variant};

use crate::builtin::encapsulation;
use crate::proposal::Proposal;
use crate::strongswan::{self, Ike};

pub(crate) const TUNNEL: Key = Key {
    default: None,
    ..Key::new(
        "tunnel",
        Kind::Text,
        "Puts a gateway at each end of the path. An ESP proposal such as aes128-sha1 or aes256gcm16; ah-sha256; both, as in aes128-sha1+ah-sha1; any of them with -esn; or none, for gateways in the clear",
    )
    .protecting()
};
pub(crate) const ENGINE: Key = Key::new(
    "tunnel_engine",
    Kind::Choice(&["builtin", "kernel", "strongswan"]),
    "What the gateways run. By default builtin, which needs nothing installed",
)
.qualifying();
const MTU: Key = Key::new(
    "tunnel_mtu",
    Kind::Integer(576, 1500),
    "For builtin: the longest packet that enters the tunnel whole. By default, and at most, as much as then fits 1500 octets",
)
.qualifying()
.circumstance();
const REKEY_EVERY: Key = Key::new(
    "rekey_every",
    Kind::Time(Nanos::millis(10), Nanos::seconds(86_400), &[]),
    "How often the tunnel's security associations are replaced",
)
.or_off("never")
.qualifying()
.periodic();

pub(crate) const KEYS: [Key; 4] = [TUNNEL, ENGINE, MTU, REKEY_EVERY];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EngineKind {
    Builtin,
    Kernel,
    Strongswan,
}

impl FromValue<'_> for EngineKind {
    fn from_value(value: &Value) -> Option<Self> {
        variant(&ENGINE, &[Self::Builtin, Self::Kernel, Self::Strongswan], value)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Settings {
    pub(crate) engine: EngineKind,
    /// `None` in the clear.
    pub(crate) proposal: Option<Proposal>,
    pub(crate) mtu: Option<usize>,
    pub(crate) rekey_every: Option<Nanos>,
    pub(crate) ike: Option<Ike>,
}

impl Settings {
    /// `None` if the cell has no gateways.
    pub(crate) fn resolve(params: &mut Params) -> Result<Option<Self>, Objection> {
        if !params.0.contains_key(TUNNEL.name) {
            return Ok(None);
        }
        let proposal = proposal(params)?;
        params
            .set(&TUNNEL, proposal.map_or("none".into(), |proposal| proposal.to_string()).as_str());
        params.default_to(&ENGINE, "builtin");
        let engine: EngineKind = params.get(&ENGINE)?;
        strongswan::resolve(params, proposal.is_some() && engine == EngineKind::Strongswan)?;
        params.fill_defaults(&[REKEY_EVERY]);
        if proposal.is_none() {
            params.collapse(&REKEY_EVERY);
        }
        match params.find::<usize>(&MTU).zip(proposal).filter(|_| engine == EngineKind::Builtin) {
            Some((given, proposal)) => {
                params.set(&MTU, Value::Integer(given.min(encapsulation(&proposal).mtu) as i64))
            }
            None => params.collapse(&MTU),
        }
        let settings = Self::read(params)?;
        settings
            .ike
            .zip(proposal)
            .map(|(ike, proposal)| ike.check(proposal, settings.rekey_every))
            .transpose()?;
        Ok(Some(settings))
    }

    /// The most that it puts around each packet. strongSwan's own ESP, which it uses where the kernel
    /// has none, goes in UDP and has a lower MTU.
    pub(crate) fn encapsulation(&self) -> Option<Encapsulation> {
        const UDP_HEADER: usize = 8;
        const STRONGSWANS_MTU: usize = 1400;
        let plain = encapsulation(&self.proposal?);
        Some(match self.engine {
            EngineKind::Strongswan => Encapsulation {
                mtu: STRONGSWANS_MTU,
                mtu_is_known: true,
                header: plain.header + UDP_HEADER,
                ..plain
            },
            EngineKind::Builtin | EngineKind::Kernel => {
                Encapsulation { mtu: self.mtu.unwrap_or(plain.mtu), ..plain }
            }
        })
    }

    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        Ok(Self {
            engine: params.get(&ENGINE)?,
            proposal: proposal(params)?,
            mtu: params.find(&MTU),
            rekey_every: params.find(&REKEY_EVERY),
            ike: Ike::read(params),
        })
    }
}

pub(crate) fn proposal(params: &Params) -> Result<Option<Proposal>, Objection> {
    let typed: &str = params.get(&TUNNEL)?;
    let parsed = (!typed.eq_ignore_ascii_case("none")).then(|| typed.parse()).transpose();
    parsed.map_err(|why| {
        let fix = "write null, des, 3des, aes128, aes192 or aes256 with -md5, -sha1 or -sha256; or aes128gcm16, aes256gcm16 or chacha20poly1305; or ah- and a hash; or ESP+AH";
        TUNNEL.invalid(format!("`tunnel` cannot be \"{}\": {why}", typed.escape_debug()), fix)
    })
}
