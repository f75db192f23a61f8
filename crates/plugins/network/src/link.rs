//! A slow link: a [`Line`] in each direction between two sockets.

use std::ops::Range;

use serde_json::json;
use triptime_framing::ethernet::MAX_FRAME;
use triptime_measure::{Clock, Distribution, Instant, Nanos};
use triptime_plugin::{
    Details, ElementBlock, ElementPlan, ElementReport, ElementSetup, Forwarder, HostRole, Interest,
    Key, Kind, Objection, Params, PathElement, Result, Site,
};
use triptime_sys::ports::Ports;

use crate::line::{Line, Properties};

const TIME: Kind = Kind::Time(Nanos(0), Nanos::seconds(1), &[]);
const DELAY: Key =
    Key::new("link_delay", TIME, "From end to end, each way. Fibre takes 5 µs for each km")
        .or("0s");
const JITTER: Key = Key::new(
    "link_jitter",
    TIME,
    "Each frame takes up to this much longer, evenly spread. None overtakes another",
)
.or("0s");
const LOSS: Key =
    Key::new("link_loss", Kind::Fraction, "The share of frames that are lost, each by itself")
        .or("0");
const RATE: Key = Key::new("link_rate", Kind::BitRate, "The line's rate. Each frame counts with Ethernet's 24 octets of preamble, check sequence and gap. A frame with a higher 802.1Q priority or DSCP goes first").or_off("unlimited");
const QUEUE: Key = Key::new(
    "link_queue",
    Kind::Integer(0, 10_000),
    "How many frames of each priority may wait for a line that has a rate. Any more are dropped",
)
.or("256");

/// Other users of a block's seed must not draw the same numbers.
const SALTS: [u64; 2] = [0x6c69_6e6b_2d6f_7574, 0x6c69_6e6b_2d69_6e00];

/// Delay, jitter, loss and a line rate.
pub struct Link;

fn properties(params: &Params) -> Properties {
    Properties {
        delay: params.find(&DELAY).unwrap_or_default(),
        jitter: params.find(&JITTER).unwrap_or_default(),
        loss: params.find(&LOSS).unwrap_or_default(),
        rate: params.find(&RATE),
        queue: params.find(&QUEUE).unwrap_or_default(),
    }
}

impl PathElement for Link {
    fn name(&self) -> &'static str {
        "link-emulator"
    }

    fn keys(&self) -> Vec<Key> {
        vec![DELAY, JITTER, LOSS, RATE, QUEUE]
    }

    fn resolve(&self, params: &mut Params) -> Result<ElementPlan, Objection> {
        params.fill_defaults(&self.keys());
        let Properties { delay, jitter, loss, rate: line_rate, queue } = properties(params);
        let has_effect = delay + jitter > Nanos(0) || loss > 0.0 || line_rate.is_some();
        let hosts = Vec::from_iter(has_effect.then_some(HostRole::Relay));
        Ok(ElementPlan { hosts, delay, jitter, loss, line_rate, queue, ..ElementPlan::default() })
    }

    fn open(
        &self,
        ElementSetup { params, .. }: &ElementSetup,
        site: &mut Site,
    ) -> Result<Box<dyn Forwarder>> {
        Ok(Box::new(Emulator {
            ports: Ports::open([site.interface(0)?, site.interface(1)?])?,
            lines: [(); 2].map(|()| Line::new(properties(params))),
            last_arrivals: Default::default(),
            frame: Vec::with_capacity(MAX_FRAME),
            lateness: Distribution::default(),
            first_release: Instant::NEVER,
        }))
    }
}

struct Emulator {
    ports: Ports,
    lines: [Line; 2],
    last_arrivals: [Instant; 2],
    frame: Vec<u8>,
    lateness: Distribution,
    /// When the first frame that the last poll released was due.
    first_release: Instant,
}

impl Forwarder for Emulator {
    fn begin(&mut self, ElementBlock { seed, .. }: ElementBlock, _: &dyn Clock) -> Result<()> {
        self.lines
            .iter_mut()
            .zip(SALTS)
            .for_each(|(line, salt)| line.begin(seed.map(|seed| seed ^ salt)));
        self.lateness = Distribution::reserved(Nanos::seconds(10));
        Ok(self.ports.take_drops().map(drop)?)
    }

    /// A frame's time runs from the kernel's stamp, so it does not matter how soon it is read.
    /// Releasing therefore comes first.
    fn poll(&mut self, clock: &dyn Clock) -> Result<bool> {
        let (frame, mut has_worked) = (&mut self.frame, false);
        self.first_release = Instant::NEVER;
        for (line, (_, to)) in self.lines.iter_mut().zip(self.ports.directions()) {
            let now = clock.now();
            if let Some(due) = line.release(now, frame) {
                to.send(frame)?;
                self.lateness.record(now - due);
                self.first_release = self.first_release.min(due);
                has_worked = true;
            }
        }
        for ((line, last), (from, _)) in
            self.lines.iter_mut().zip(&mut self.last_arrivals).zip(self.ports.directions())
        {
            let now = clock.now();
            let taken = from.receive(|arrival| {
                *last = clock.monotonic_at(arrival.time).max(*last);
                frame.clear();
                arrival.encode(frame);
                line.offer(*last, frame);
            });
            has_worked |= taken.is_some() || line.transmit_until(now);
        }
        Ok(has_worked)
    }

    /// A frame that has only arrived is not kept waiting.
    fn wanted_since(&mut self, _: &dyn Clock) -> Option<Instant> {
        Some(self.first_release)
    }

    fn interest(&self) -> Interest<'_> {
        Interest {
            readable: Some(self.ports.readable()),
            timer: self.lines.iter().filter_map(Line::next_release).min(),
        }
    }

    fn end(&mut self, timed: Range<Instant>, discard: bool) -> Result<ElementReport> {
        let mut element_report = ElementReport {
            own_drops: self.ports.take_drops()?,
            lateness: Some(self.lateness.clone()),
            ..ElementReport::default()
        };
        for (line, direction) in self.lines.iter_mut().zip(["forward", "back"]) {
            let [lost, overflowed] =
                [&line.lost, &line.overflowed].map(|drops| drops.since(timed.start));
            element_report.drops += lost + overflowed;
            element_report.own_drops += line.own_drops;
            element_report.chance.frames += line.offered;
            element_report.chance.lost += line.lost.since(Instant::ORIGIN);
            element_report.line_load = element_report.line_load.max(line.demand.share(&timed));
            let counts = [("frames", line.offered), ("lost", lost), ("queue_full", overflowed)];
            element_report.counts.insert(
                direction.into(),
                Details::from_iter(counts.map(|(name, count)| (name.into(), json!(count)))).into(),
            );
            if overflowed > 0 {
                element_report.evidence.last_error = Some("frames found its queue full".into());
            }
            line.begin(None);
        }
        if discard {
            self.lines.iter_mut().for_each(Line::clear);
            self.ports.flush()?;
        }
        Ok(element_report)
    }
}
