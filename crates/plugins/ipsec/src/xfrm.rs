//! The kernel's IPsec, through netlink.

use std::fs;
use std::net::Ipv4Addr;

use futures_util::TryStreamExt;
use netlink_packet_xfrm::UserTemplate;
use netlink_packet_xfrm::constants::{
    XFRM_MODE_TRANSPORT, XFRM_MODE_TUNNEL, XFRM_POLICY_BLOCK, XFRM_POLICY_FWD, XFRM_POLICY_IN,
    XFRM_POLICY_OUT, XFRM_STATE_ALIGN4, XFRM_STATE_ESN,
};
use nix::errno::Errno;
use nix::libc::{IPPROTO_AH, IPPROTO_ESP};
use tokio::runtime::Runtime;
use triptime_crypto::packet::{Block, Combined, Hash};
use triptime_plugin::{Error, Result};
use xfrmnetlink::Handle;

use crate::association::Association;
use crate::builtin::WINDOW;
use crate::engine::{Place, Refusals};
use crate::proposal::{Esp, Proposal};

const ESP: u8 = IPPROTO_ESP as u8;
const AH: u8 = IPPROTO_AH as u8;
/// Ties the policies to their associations.
const REQID: u32 = 1;

/// For the calls of a thread that otherwise has no use for tokio.
pub(crate) fn runtime() -> Result<Runtime> {
    Ok(tokio::runtime::Builder::new_current_thread().enable_all().build()?)
}

/// Each of a proposal's protocols with its mode, innermost first. AH around ESP needs no second
/// outer header.
fn layers(proposal: &Proposal) -> impl Iterator<Item = (u8, u8)> + use<> {
    let ah_mode = if proposal.esp.is_some() { XFRM_MODE_TRANSPORT } else { XFRM_MODE_TUNNEL };
    proposal
        .esp
        .map(|_| (ESP, XFRM_MODE_TUNNEL))
        .into_iter()
        .chain(proposal.ah.map(|_| (AH, ah_mode)))
}

pub(crate) struct Xfrm {
    handle: Handle,
    runtime: Runtime,
}

impl Xfrm {
    pub(crate) fn open() -> Result<Self> {
        let runtime = runtime()?;
        let (connection, handle, _) = runtime
            .block_on(async { xfrmnetlink::new_connection() })
            .map_err(|why| lacks("XFRM", "CONFIG_XFRM_USER", &why))?;
        runtime.spawn(connection);
        Ok(Self { handle, runtime })
    }

    /// Adds the associations from the first of `ends` to the second.
    pub(crate) fn add(
        &self,
        proposal: &Proposal,
        [from, to]: [Ipv4Addr; 2],
        keys: &Association,
    ) -> Result<()> {
        let hmac = |hash: Hash| {
            (["hmac(md5)", "hmac(sha1)", "hmac(sha256)"][hash as usize], hash.icv_len() as u32 * 8)
        };
        for (protocol, mode) in layers(proposal) {
            // Without ALIGN4, Linux pads AH as for IPv6.
            let flags = XFRM_STATE_ALIGN4 | if proposal.esn { XFRM_STATE_ESN } else { 0 };
            let request = self
                .handle
                .state()
                .add(from.into(), to.into())
                .protocol(protocol)
                .spi(keys.spi)
                .mode(mode);
            let request =
                request.reqid(REQID).flags(flags).replay_window(WINDOW as u32, 0, 0, 0, 0);
            let request = match (protocol, proposal.esp, proposal.ah.map(hmac)) {
                (ESP, Some(Esp::Separate(block, hash)), _) => {
                    let cipher = block.map_or("ecb(cipher_null)", |block| match block {
                        Block::Des => "cbc(des)",
                        Block::TripleDes => "cbc(des3_ede)",
                        Block::Aes(_) => "cbc(aes)",
                    });
                    request.encryption(cipher, &keys.encryption)?.authentication_trunc(
                        hmac(hash).0,
                        &keys.integrity,
                        hmac(hash).1,
                    )?
                }
                (ESP, Some(Esp::Combined(cipher)), _) => {
                    let name = if cipher == Combined::ChaCha20Poly1305 {
                        "rfc7539esp(chacha20,poly1305)"
                    } else {
                        "rfc4106(gcm(aes))"
                    };
                    request.encryption_aead(name, &keys.encryption, Combined::TAG as u32 * 8)?
                }
                (.., Some((name, bits))) => request.authentication_trunc(name, &keys.ah, bits)?,
                _ => request,
            };
            self.runtime
                .block_on(request.execute())
                .map_err(|why| explain(why, protocol, proposal))?;
        }
        Ok(())
    }

    pub(crate) fn delete(
        &self,
        proposal: &Proposal,
        [from, to]: [Ipv4Addr; 2],
        spi: u32,
    ) -> Result<()> {
        for (protocol, _) in layers(proposal) {
            self.runtime.block_on(
                self.handle
                    .state()
                    .delete(from.into(), to.into())
                    .protocol(protocol)
                    .spi(spi)
                    .execute(),
            )?;
        }
        Ok(())
    }

    /// Requires the tunnel for all traffic between the two sites.
    pub(crate) fn require(&self, proposal: &Proposal, place: &Place) -> Result<()> {
        for (direction, from) in [(XFRM_POLICY_OUT, 0), (XFRM_POLICY_IN, 1), (XFRM_POLICY_FWD, 1)] {
            let mut request = self.policy(place, from).direction(direction);
            for (protocol, mode) in layers(proposal) {
                let mut template = UserTemplate::default();
                template.source(&place.gateways[from].into());
                template.destination(&place.gateways[1 - from].into());
                template.protocol(protocol);
                template.mode(mode);
                template.reqid(REQID);
                request = request.add_template(template);
            }
            self.runtime.block_on(request.execute())?;
        }
        Ok(())
    }

    /// Drops all traffic to the other site that no other policy takes. It is wider than any of
    /// those, since the kernel keeps only one policy for a selector.
    pub(crate) fn block(&self, place: &Place) -> Result<()> {
        let (any, (remote, length)) = (Ipv4Addr::UNSPECIFIED.into(), place.subnets[1]);
        let request =
            self.handle.policy().add(any, 0, remote.into(), length).direction(XFRM_POLICY_OUT);
        // The highest number is the lowest priority.
        Ok(self.runtime.block_on(request.action(XFRM_POLICY_BLOCK).priority(u32::MAX).execute())?)
    }

    /// Each association's SPI and protocol, with the packets that it has carried.
    pub(crate) fn packets(&self) -> Result<Vec<(u32, u8, u64)>> {
        let states: Vec<_> =
            self.runtime.block_on(self.handle.state().get_dump().execute().try_collect())?;
        Ok(states
            .iter()
            .map(|state| &state.user_sa_info)
            .map(|info| (info.id.spi, info.id.proto, info.lifetime_cur.packets))
            .collect())
    }

    fn policy(&self, place: &Place, from: usize) -> xfrmnetlink::PolicyModifyRequest {
        let [(source, source_length), (destination, length)] =
            [place.subnets[from], place.subnets[1 - from]];
        self.handle.policy().add(source.into(), source_length, destination.into(), length)
    }
}

/// What the kernel has refused in this network namespace.
pub(crate) fn refusals() -> Result<Refusals> {
    let table = fs::read_to_string("/proc/thread-self/net/xfrm_stat")
        .map_err(|why| lacks("counts for IPsec", "CONFIG_XFRM_STATISTICS", &why))?;
    let count = |name: &str| {
        table
            .lines()
            .find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
            .ok_or_else(|| Error::Broken(format!("no {name}")))
    };
    Ok(Refusals {
        altered: count("XfrmInStateProtoError")?,
        replayed: count("XfrmInStateSeqError")?,
        unknown: count("XfrmInNoStates")?,
    })
}

fn lacks(what: &str, option: &str, why: &dyn std::fmt::Display) -> Error {
    Error::HostLacks(format!(
        "this kernel has no {what} ({why}); it needs {option}, or use tunnel_engine = \"builtin\""
    ))
}

fn explain(error: xfrmnetlink::Error, protocol: u8, proposal: &Proposal) -> Error {
    let xfrmnetlink::Error::NetlinkError(message) = &error else { return error.into() };
    match (Errno::from_raw(-message.raw_code()), protocol) {
        (why @ Errno::EPROTONOSUPPORT, ESP) => lacks("ESP", "CONFIG_INET_ESP", &why.desc()),
        (why @ Errno::EPROTONOSUPPORT, _) => lacks("AH", "CONFIG_INET_AH", &why.desc()),
        (why @ (Errno::ENOSYS | Errno::ENOENT), _) => {
            // The algorithm is looked up first, so the protocol may be missing too.
            let own = if protocol == ESP { "CONFIG_INET_ESP" } else { "CONFIG_INET_AH" };
            lacks(
                &proposal.to_string(),
                &format!("{own} and the CONFIG_CRYPTO options of those algorithms"),
                &why.desc(),
            )
        }
        _ => error.into(),
    }
}
