//! `tunnel_engine = "strongswan"`: charon in each gateway, driven through VICI. No IKE is ours.

mod charon;
mod ike;
mod setting_up;
mod vici;

use anyhow::{Context, Result, bail, ensure};
use rtnetlink::RouteMessageBuilder;
use rtnetlink::packet_route::route::RouteType;
use serde_json::json;
use triptime_transport::{HostLacks, Secrets};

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
    /// The highest number that charon had given a child SA when a rekey was last asked for, and how
    /// many have been asked for since it last rose.
    unanswered: (u64, u32),
}

impl Strongswan {
    pub(crate) fn open(
        place: &Place,
        ike: Ike,
        proposal: Proposal,
        credentials: &Secrets,
    ) -> Result<Self> {
        let in_kernel = match kernel_has(place, proposal) {
            Err(why) if !why.is::<HostLacks>() => return Err(why),
            Err(why) if proposal.ah.is_some() || proposal.esn => {
                bail!(HostLacks(format!("strongSwan's own ESP has neither AH nor ESN, and {why}")));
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
        Ok(Self { vici, charon, is_initiator, in_kernel, unanswered: (0, 0) })
    }
}

impl Engine for Strongswan {
    fn rekey(&mut self, _: u32) -> Result<()> {
        /// Enough for one exchange to be retransmitted.
        const MOST_UNANSWERED: u32 = 50;
        if !self.is_initiator {
            return Ok(());
        }
        // Between handshakes there is nothing to rekey.
        let Some(newest) = self.vici.tunnel()?.map(|it| it.child_number) else { return Ok(()) };
        self.unanswered =
            (newest, if newest == self.unanswered.0 { self.unanswered.1 + 1 } else { 0 });
        ensure!(self.unanswered.1 < MOST_UNANSWERED, "charon does not complete its rekeys");
        self.vici.rekey(newest)
    }

    fn account(&mut self) -> Result<Account> {
        let tunnel = self.vici.tunnel().map_err(|why| self.charon.explain(&why))?;
        let mut evidence = tunnel.map(|it| it.evidence).unwrap_or_default();
        evidence
            .insert("esp".into(), json!(if self.in_kernel { "kernel" } else { "kernel-libipsec" }));
        evidence.insert("strongswan".into(), json!(self.vici.version));
        Ok(Account {
            refusals: if self.in_kernel { xfrm::refusals()? } else { self.charon.refusals()? },
            own_drops: 0,
            evidence,
        })
    }
}

/// Only installing an association shows whether the kernel can.
fn kernel_has(place: &Place, proposal: Proposal) -> Result<()> {
    let (xfrm, keys) =
        (Xfrm::open()?, Schedule::new(proposal, &association::credentials()?)?.association(0, 0)?);
    xfrm.add(&proposal, place.gateways, &keys)?;
    xfrm.delete(&proposal, place.gateways, keys.spi)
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
            .context("cannot close the plain route")
    })
}
