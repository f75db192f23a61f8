//! Runs rehearsals, and takes the median time of each piece of work.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::os::fd::BorrowedFd;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use triptime_measure::{Clock, Cost, Costs, Effort, Instant, Nanos, SILENCE, Work, median};
use triptime_plugin::{Calibration, Registry, Rehearsal, Scheme};
use triptime_sys::clock::SystemClock;

/// Every rehearsal is visited so often, so that the host's drift falls on all of them alike.
pub const PASSES: usize = 5;
/// In each pass, warm work is repeated so often, unless that takes longer than [`WARM_TIME`].
const MOST_WARM_RUNS: usize = 200;
const WARM_TIME: Nanos = Nanos::millis(4);

/// A scheme that is to be timed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// The scheme.
    pub scheme: Scheme,
    /// The sizes of message, in rising order. A handshake has none.
    pub sizes: Vec<usize>,
}

impl Order {
    /// An order for these sizes, in any order.
    pub fn new(scheme: Scheme, sizes: &[usize]) -> Self {
        let mut sizes = Vec::from(if scheme.has_size() { sizes } else { &[] });
        sizes.sort_unstable();
        sizes.dedup();
        Self { scheme, sizes }
    }
}

/// The plug-in that can rehearse a scheme.
pub(crate) fn calibration_of(
    registry: Registry,
    scheme: &Scheme,
) -> Result<&'static dyn Calibration> {
    let found = registry.calibrations.iter().find(|calibration| calibration.knows(scheme));
    found.copied().with_context(|| format!("nothing can time {}", scheme.name()))
}

/// The costs of each order on this host. `on_pass` is called after each of the passes over them.
pub fn time(registry: Registry, orders: &[Order], mut on_pass: impl FnMut()) -> Result<Vec<Costs>> {
    let clock = RecordingClock { clock: SystemClock::new()?, times: RefCell::default() };
    let within_reach = |Order { scheme, sizes }: &Order| {
        let longest = calibration_of(registry, scheme)?.longest(scheme);
        Ok(Order::new(scheme.clone(), &Vec::from_iter(sizes.iter().map(|&size| size.min(longest)))))
    };
    let orders: Vec<Order> = orders.iter().map(within_reach).collect::<Result<_>>()?;
    let open = |Order { scheme, sizes }: &Order| -> Result<Vec<Point>> {
        let calibration = calibration_of(registry, scheme)?;
        let sizes = if sizes.is_empty() { &[0] } else { &sizes[..] };
        let points = sizes.iter().map(|&size| calibration.rehearse(scheme, size).map(Point::new));
        points
            .collect::<Result<_, _>>()
            .map_err(|why| anyhow::anyhow!("cannot time {}: {why}", scheme.name()))
    };
    let mut points: Vec<Vec<Point>> = orders.iter().map(open).collect::<Result<_>>()?;
    for _ in 0..PASSES {
        for (order, points) in orders.iter().zip(&mut points) {
            let visited = points
                .iter_mut()
                .try_for_each(|point| point.visit(&clock, order.scheme.has_size()));
            visited.map_err(|why| anyhow::anyhow!("cannot time {}: {why}", order.scheme.name()))?;
        }
        on_pass();
    }
    orders.iter().zip(points).map(|(order, mut points)| costs_of(order, &mut points)).collect()
}

fn costs_of(order: &Order, points: &mut [Point]) -> Result<Costs> {
    let mut cost_of = |work: Work| {
        let typical =
            |samples: &mut Samples| Some(Nanos(median(samples.get_mut(&work)?)?.round() as u64));
        Some(Cost {
            sizes: order.sizes.clone(),
            warm: points.iter_mut().map(|point| typical(&mut point.warm)).collect::<Option<_>>()?,
            after_silence: points
                .iter_mut()
                .map(|point| typical(&mut point.after_silence))
                .collect::<Option<_>>()?,
            ..Cost::default()
        })
    };
    let costs = order.scheme.works.into_iter().map(|work| Some((work, cost_of(work)?)));
    costs
        .collect::<Option<_>>()
        .with_context(|| format!("{} did not charge its work", order.scheme.name()))
}

/// The nanoseconds that each kind of work took.
type Samples = BTreeMap<Work, Vec<f64>>;

/// One scheme at one size.
struct Point {
    rehearsal: Box<dyn Rehearsal>,
    warm: Samples,
    after_silence: Samples,
}

impl Point {
    fn new(rehearsal: Box<dyn Rehearsal>) -> Self {
        Self { rehearsal, warm: Samples::new(), after_silence: Samples::new() }
    }

    /// Takes one sample after silence, and then many warm ones.
    fn visit(&mut self, clock: &RecordingClock, has_receiver: bool) -> triptime_plugin::Result<()> {
        // A relay has done this work before, though not lately.
        self.run(clock)?;
        clock.times.take();
        std::thread::sleep(SILENCE.into());
        self.rehearsal.send(clock)?;
        if has_receiver {
            std::thread::sleep(SILENCE.into());
            self.rehearsal.receive(clock)?;
        }
        clock.empty_into(&mut self.after_silence);

        let until = clock.now() + WARM_TIME;
        for _ in (0..MOST_WARM_RUNS).take_while(|&run| run == 0 || clock.now() < until) {
            self.run(clock)?;
        }
        clock.empty_into(&mut self.warm);
        Ok(())
    }

    fn run(&mut self, clock: &RecordingClock) -> triptime_plugin::Result<()> {
        self.rehearsal.send(clock)?;
        self.rehearsal.receive(clock)
    }
}

/// A clock that notes how long each piece of work has really taken.
struct RecordingClock {
    clock: SystemClock,
    times: RefCell<Vec<(Work, Nanos)>>,
}

impl RecordingClock {
    fn empty_into(&self, samples: &mut Samples) {
        for (work, time) in self.times.borrow_mut().drain(..) {
            samples.entry(work).or_default().push(time.0 as f64);
        }
    }
}

impl Clock for RecordingClock {
    fn now(&self) -> Instant {
        self.clock.now()
    }

    fn wall(&self) -> Duration {
        self.clock.wall()
    }

    fn wall_at(&self, now: Instant) -> Duration {
        self.clock.wall_at(now)
    }

    fn tend(&self, now: Instant) {
        self.clock.tend(now);
    }

    fn wait(&self, until: Instant, readable: Option<BorrowedFd<'_>>) -> io::Result<()> {
        self.clock.wait(until, readable)
    }

    fn give_way(&self) {
        self.clock.give_way();
    }

    fn emulates(&self) -> bool {
        true
    }

    fn finish_work(&self, effort: Effort, began: Instant) -> Instant {
        let took = began.until(self.now());
        self.times.borrow_mut().push((effort.work, took));
        self.now()
    }
}
