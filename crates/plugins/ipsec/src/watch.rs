//! What is on a gateway's wires, as its kernel counts it. No engine has a say in this.

use serde_json::json;
use triptime_plugin::{ElementReport, Error, Result};
use triptime_sys::counter::{self, Counter};
use triptime_sys::filter::Test::{Ipv4, LaterFragment, Leaves, NotTo, ToGroup};

use crate::engine::Place;

/// A gateway in the clear has one too, so that watching is no part of a tunnel's overhead.
pub(crate) struct Watch {
    has_tunnel: bool,
    interfaces: [String; 2],
    /// A packet that goes towards the other gateway, and is not for it, is not in the tunnel.
    cleartext: Counter,
    /// That the ends made, and that this gateway did.
    fragments: [Counter; 2],
    /// The octets and frames that had come in from the site and gone out into the tunnel, as the
    /// block began.
    before: [[u64; 2]; 2],
}

impl Watch {
    pub(crate) fn open(place: &Place, has_tunnel: bool) -> Result<Self> {
        let [inside, outside] = &place.interfaces;
        // Arrivals from the tunnel would not do: Linux shows them again once it has decrypted them.
        let sent = |test| Counter::open(outside, &[Leaves(true), Ipv4, test]);
        Ok(Self {
            has_tunnel,
            interfaces: place.interfaces.clone(),
            cleartext: sent(if has_tunnel { NotTo(place.gateways[1]) } else { ToGroup })?,
            fragments: [
                Counter::open(inside, &[Leaves(false), Ipv4, LaterFragment])?,
                sent(LaterFragment)?,
            ],
            before: Default::default(),
        })
    }

    /// Cleartext between two blocks is left to fail the next.
    pub(crate) fn begin(&mut self) -> Result<()> {
        self.fragments.iter().try_for_each(|counter| counter.take().map(drop))?;
        self.before = self.traffic()?;
        Ok(())
    }

    /// Only the publisher's gateway says what the tunnel adds, since the messages go its way.
    pub(crate) fn end(&self, element_report: &mut ElementReport, is_first: bool) -> Result<()> {
        if !self.has_tunnel {
            return Ok(());
        }
        let cleartext = self.cleartext.take()?;
        if cleartext != 0 {
            return Err(Error::NotAsNamed(format!(
                "packets crossed between the gateways in the clear: {cleartext}"
            )));
        }
        let (inner, outer, now) =
            (self.fragments[0].take()?, self.fragments[1].take()?, self.traffic()?);
        let [[octets_in, frames_in], [octets_out, frames_out]] = [0, 1]
            .map(|side| [0, 1].map(|counter| now[side][counter] - self.before[side][counter]));
        let packets_out = frames_out.saturating_sub(outer);

        // Either can only err downwards: the means if the gateway sent more packets than it got, as
        // with IKE, and the sums if it dropped some.
        let added = || {
            let [each_in, each_out, out_for_each_in] =
                [(octets_in, frames_in), (octets_out, packets_out), (octets_out, frames_in)]
                    .map(|(octets, count)| octets as f64 / count as f64);
            each_out.max(out_for_each_in) - each_in
        };
        element_report.added_bytes =
            (is_first && frames_in > 0 && packets_out > 0).then(|| (added() * 10.0).round() / 10.0);
        element_report.fragmented = inner + outer > 0;
        let wire = json!({ "from_site": frames_in, "into_tunnel": packets_out, "cleartext": cleartext, "inner_fragments": inner, "outer_fragments": outer });
        element_report.counts.insert("packets".into(), wire);
        Ok(())
    }

    fn traffic(&self) -> Result<[[u64; 2]; 2]> {
        Ok([counter::traffic(&self.interfaces[0])?[0], counter::traffic(&self.interfaces[1])?[1]])
    }
}
