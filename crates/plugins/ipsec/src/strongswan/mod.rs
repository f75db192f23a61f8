//! `tunnel_engine = "strongswan"`: charon in each gateway, driven through VICI. No IKE is ours.

mod charon;
mod ike;
mod setting_up;
mod vici;

use std::time::{Duration, Instant};

use rtnetlink::RouteMessageBuilder;
use rtnetlink::packet_route::route::RouteType;
use serde_json::json;
use triptime_plugin::{Error, Result, Secrets};

use self::charon::Charon;
pub(crate) use self::ike::{AUTH, GROUP, Ike, KEYS, resolve};
pub(crate) use self::setting_up::SettingUp;
use self::vici::Vici;
use crate::association::{self, Schedule};
use crate::engine::{Account, Engine, Place};
use crate::proposal::Proposal;
use crate::xfrm::{self, Xfrm};

pub(crate) struct Strongswan {
    vici: Vici,
    charon: Charon,
    is_initiator: bool,
    /// Whether ESP is the kernel's, and not charon's own.
    in_kernel: bool,
    /// The child SA that charon was last told to replace, and when.
    replacing: Option<(u64, Instant)>,
}

impl Strongswan {
    pub(crate) fn open(
        place: &Place,
        ike: Ike,
        proposal: Proposal,
        credentials: &Secrets,
    ) -> Result<Self> {
        let in_kernel = match kernel_has(place, proposal) {
            Err(why) if !matches!(why, Error::HostLacks(_)) => return Err(why),
            Err(why) if proposal.ah.is_some() || proposal.esn => {
                return Err(Error::HostLacks(format!(
                    "strongSwan's own ESP has neither AH nor ESN, and {why}"
                )));
            }
            found => found.is_ok(),
        };
        // While the tunnel is down, nothing may take the plain route.
        if in_kernel {
            Xfrm::open()?.block(place)?
        } else {
            drop_plain_route(place)?
        }

        let mut charon = Charon::start(place.position, in_kernel)?;
        let mut vici = charon.connect()?;
        let is_initiator = place.position == 0;
        let brought_up = ike
            .load(&mut vici, place, proposal, credentials)
            .and_then(|()| if is_initiator { vici.initiate() } else { Ok(()) });
        brought_up.map_err(|why| charon.explain(&why))?;
        Ok(Self { vici, charon, is_initiator, in_kernel, replacing: None })
    }
}

impl Engine for Strongswan {
    /// A rekey that falls due before the last is complete is left out.
    fn rekey(&mut self, _: u32) -> Result<bool> {
        /// Enough for an exchange to be retransmitted three times.
        const LONGEST: Duration = Duration::from_secs(30);
        let tunnel = if self.is_initiator { self.vici.tunnel()? } else { None };
        // Between handshakes there is nothing to rekey.
        let Some(newest) = tunnel.map(|tunnel| tunnel.child_number) else { return Ok(false) };
        if let Some((_, since)) = self.replacing.filter(|&(child, _)| child == newest) {
            if since.elapsed() >= LONGEST {
                return Err(Error::Broken("charon does not complete its rekey".into()));
            }
            return Ok(false);
        }
        self.replacing = Some((newest, Instant::now()));
        self.vici.rekey(newest).map(|()| true)
    }

    fn account(&mut self) -> Result<Account> {
        let tunnel = self.vici.tunnel().map_err(|why| self.charon.explain(&why))?;
        let mut evidence = tunnel.map(|tunnel| tunnel.evidence).unwrap_or_default();
        evidence
            .insert("esp".into(), json!(if self.in_kernel { "kernel" } else { "kernel-libipsec" }));
        evidence.insert("strongswan".into(), json!(self.vici.version));
        Ok(Account {
            refusals: if self.in_kernel { xfrm::refusals()? } else { self.charon.refusals()? },
            overlooks_unknown: !self.in_kernel,
            own_drops: 0,
            sent: [0; 2],
            work: self.charon.work()?,
            evidence,
        })
    }
}

/// Only installing an association shows whether the kernel can.
fn kernel_has(place: &Place, proposal: Proposal) -> Result<()> {
    let (xfrm, keys) =
        (Xfrm::open()?, Schedule::new(proposal, &association::credentials()?)?.association(0, 0)?);
    xfrm.add(&proposal, place.gateways, &keys)?;
    xfrm.delete(&proposal, place.gateways, keys.spi)?;
    xfrm::refusals().map(drop)
}

/// charon's own route is in a table that comes first.
fn drop_plain_route(place: &Place) -> Result<()> {
    let (network, length) = place.subnets[1];
    let route = RouteMessageBuilder::<std::net::Ipv4Addr>::new()
        .destination_prefix(network, length)
        .kind(RouteType::BlackHole);
    xfrm::runtime()?.block_on(async {
        let (connection, netlink, _) = rtnetlink::new_connection()?;
        tokio::spawn(connection);
        netlink
            .route()
            .add(route.build())
            .replace()
            .execute()
            .await
            .map_err(Error::during("cannot close the plain route"))
    })
}
