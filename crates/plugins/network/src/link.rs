//! A slow link: a [`Line`] in each direction between two sockets.

use std::ops::Range;

use serde_json::json;
use triptime_framing::ethernet::MAX_FRAME;
use triptime_measure::{Clock, Distribution, Instant, Nanos};
use triptime_plugin::{
    Details, ElementBlock, ElementPlan, ElementReport, ElementSetup, Forwarder, Interest, Key,
    Objection, Params, PathElement, Result, Secrets, Site,
};
use triptime_sys::ports::Ports;

use crate::Trace;
use crate::line::Line;
use crate::link_settings::{KEYS, LinkSettings, TRACE, read_trace};

/// Other users of a block's seed must not draw the same numbers.
const SALTS: [u64; 2] = [0x6c69_6e6b_2d6f_7574, 0x6c69_6e6b_2d69_6e00];

/// Delay, loss and a line rate.
pub struct Link;

impl PathElement for Link {
    fn name(&self) -> &'static str {
        "link-emulator"
    }

    fn keys(&self) -> Vec<Key> {
        KEYS.into()
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<ElementPlan, Objection> {
        LinkSettings::complete(params);
        Ok(LinkSettings::read(params, read_trace(files)?)?.plan())
    }

    fn credentials(&self, _: &Params, files: &Secrets) -> Result<Secrets> {
        let trace = read_trace(files)?.map(|trace| (TRACE.name.into(), trace.to_octets().into()));
        Ok(trace.into_iter().collect())
    }

    fn open(
        &self,
        ElementSetup { params, credentials, .. }: &ElementSetup,
        site: &mut Site,
    ) -> Result<Box<dyn Forwarder>> {
        let trace =
            credentials.get(TRACE.name).and_then(|octets| Trace::from_octets(octets.expose()));
        Ok(Box::new(Emulator {
            ports: Ports::open([site.interface(0)?, site.interface(1)?])?,
            lines: LinkSettings::read(params, trace.map(Into::into))?.lines(),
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
