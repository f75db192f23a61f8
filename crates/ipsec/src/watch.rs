//! What is on a gateway's wires, as its kernel counts it. No engine has a say in this.

use anyhow::{Result, ensure};
use serde_json::json;
use triptime_sys::counter::{self, Counter, Wanted};
use triptime_transport::Passage;

use crate::engine::Place;

pub(crate) struct Watch {
    interfaces: [String; 2],
    /// Between the gateways, a packet that is for neither is not in the tunnel.
    cleartext: Counter,
    /// That the ends made, and that this gateway did.
    fragments: [Counter; 2],
    /// The octets and frames that had come in from the site and gone out into the tunnel, as the
    /// block began.
    before: [[u64; 2]; 2],
}

impl Watch {
    pub(crate) fn open(place: &Place) -> Result<Self> {
        let ([inside, outside], later_fragments) =
            (&place.interfaces, Wanted::LaterFragmentsNotFor(place.gateways[0]));
        Ok(Self {
            interfaces: place.interfaces.clone(),
            cleartext: Counter::open(outside, Wanted::NotFor(place.gateways))?,
            fragments: [
                Counter::open(inside, later_fragments)?,
                Counter::open(outside, later_fragments)?,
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
    pub(crate) fn end(&self, passage: &mut Passage, is_first: bool) -> Result<()> {
        let cleartext = self.cleartext.take()?;
        ensure!(cleartext == 0, "{cleartext} packets crossed between the gateways in the clear");
        let (inner, outer, now) =
            (self.fragments[0].take()?, self.fragments[1].take()?, self.traffic()?);
        let [[octets_in, frames_in], [octets_out, frames_out]] =
            [0, 1].map(|side| [0, 1].map(|it| now[side][it] - self.before[side][it]));
        let packets_out = frames_out.saturating_sub(outer);

        // Means, not sums, so that a packet which the gateway dropped does not count against it.
        let added = || octets_out as f64 / packets_out as f64 - octets_in as f64 / frames_in as f64;
        passage.added_bytes =
            (is_first && frames_in > 0 && packets_out > 0).then(|| (added() * 10.0).round() / 10.0);
        passage.fragmented = inner + outer > 0;
        let wire = json!({ "from_site": frames_in, "into_tunnel": packets_out, "cleartext": cleartext, "inner_fragments": inner, "outer_fragments": outer });
        passage.evidence.insert("packets".into(), wire);
        Ok(())
    }

    fn traffic(&self) -> Result<[[u64; 2]; 2]> {
        Ok([counter::traffic(&self.interfaces[0])?[0], counter::traffic(&self.interfaces[1])?[1]])
    }
}
