//! A link's scenario keys, and what follows from them.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use triptime_measure::Nanos;
use triptime_plugin::{
    BitRate, ElementPlan, HostRole, Key, Kind, Objection, Params, Secrets, Tail,
};

use crate::Trace;
use crate::line::{Line, Properties};
use crate::luck::{HeavyTail, Loss, Odds};

const TIME: Kind = Kind::Time(Nanos(0), Nanos::seconds(1), &[]);
const PERCENTILE: Kind = Kind::Time(Nanos(1), Nanos::seconds(5), &[]);
const DELAY: Key =
    Key::new("link_delay", TIME, "From end to end, each way. Fibre takes 5 µs for each km")
        .or("0s");
const JITTER: Key = Key::new(
    "link_jitter",
    TIME,
    "Each frame takes up to this much longer, evenly spread. None overtakes another",
)
.or("0s");
const P50: Key = Key::new(
    "link_delay_p50",
    PERCENTILE,
    "For a delay with a heavy tail: its median, each way. link_delay is then the least",
);
const P99: Key = Key::new("link_delay_p99", PERCENTILE, "The 99th percentile of that delay");
const LOSS: Key = Key::new(
    "link_loss",
    Kind::Fraction,
    "The share of frames that are lost. Without link_loss_burst, each is lost by itself",
)
.or("0");
const BURST: Key = Key::new(
    "link_loss_burst",
    Kind::Number(1.0, 10_000.0),
    "The mean number of frames in a run of losses",
);
pub(crate) const TRACE: Key = Key::new(
    "link_trace",
    Kind::LargeFile,
    "Delays and losses to replay, one for each frame: the output of ping, or a CSV file",
);
const RATE: Key = Key::new("link_rate", Kind::BitRate, "The line's rate. Each frame counts with Ethernet's 24 octets of preamble, check sequence and gap. A frame with a higher 802.1Q priority or DSCP goes first").or_off("unlimited");
const RATE_BACK: Key = Key::new(
    "link_rate_back",
    Kind::BitRate,
    "The line's rate from the subscriber back to the publisher. By default link_rate",
);
const QUEUE: Key = Key::new(
    "link_queue",
    Kind::Integer(0, 10_000),
    "How many frames of each priority may wait for a line that has a rate. Any more are dropped",
)
.or("256");

pub(crate) const KEYS: [Key; 10] =
    [DELAY, JITTER, P50, P99, LOSS, BURST, TRACE, RATE, RATE_BACK, QUEUE];

/// Enough messages for a 99th percentile.
const SAMPLES_OF_A_TAIL: u64 = 1000;

/// A link's resolved keys.
pub(crate) struct LinkSettings {
    /// The least, the trace's included.
    delay: Nanos,
    jitter: Nanos,
    tail: Option<HeavyTail>,
    loss: Loss,
    trace: Option<Arc<Trace>>,
    /// Forward, and back.
    rates: [Option<BitRate>; 2],
    queue: usize,
}

impl LinkSettings {
    pub(crate) fn complete(params: &mut Params) {
        params.fill_defaults(&KEYS);
        if params.find(&LOSS) == Some(0.0) {
            params.collapse(&BURST);
        }
    }

    pub(crate) fn read(params: &Params, trace: Option<Arc<Trace>>) -> Result<Self, Objection> {
        let (delay, jitter) = (params.get::<Nanos>(&DELAY)?, params.get(&JITTER)?);
        let loss = Loss { share: params.get(&LOSS)?, burst: params.find(&BURST) };
        if let Some(burst) = loss.burst.filter(|&burst| loss.share > Loss::highest_share(burst)) {
            let problem =
                format!("runs of {burst} lost frames cannot add up to a share of {}", loss.share);
            return Err(BURST.invalid(problem, "lengthen the runs, or lower `link_loss`"));
        }
        let tail = read_tail(params, delay)?;
        if tail.is_some() && (jitter > Nanos(0) || trace.is_some()) {
            let problem =
                "with `link_jitter` or `link_trace`, the delay would not have these percentiles";
            return Err(P50.invalid(problem, "keep one of the three"));
        }
        let rate = params.find(&RATE);
        Ok(Self {
            delay: delay + trace.as_ref().map_or(Nanos(0), |trace| trace.quantile(0.0)),
            jitter,
            tail,
            loss,
            trace,
            rates: [rate, params.find(&RATE_BACK).or(rate)],
            queue: params.get(&QUEUE)?,
        })
    }

    pub(crate) fn plan(&self) -> ElementPlan {
        let Self { delay, rates: [line_rate, line_rate_back], queue, .. } = *self;
        let (mut jitter, mut loss, mut tail) = (self.jitter, self.loss.share, None);
        if let Some(heavy) = self.tail {
            jitter += heavy.p99;
            tail = Some(Tail {
                longest: heavy.quantile(1.0).saturating_sub(heavy.p99),
                least_gap: heavy.quantile(0.999),
                samples: SAMPLES_OF_A_TAIL,
                is_replayed: false,
            });
        }
        if let Some(trace) = &self.trace {
            let [least, p99, most] = [0.0, 0.99, 1.0].map(|share| trace.quantile(share));
            jitter += p99 - least;
            loss += (1.0 - loss) * trace.lost_share();
            tail = Some(Tail {
                longest: most - p99,
                least_gap: trace.steepest_fall(),
                samples: trace.len() as u64,
                is_replayed: true,
            });
        }
        let has_effect =
            delay + jitter > Nanos(0) || loss > 0.0 || tail.is_some() || line_rate_back.is_some();
        let hosts = Vec::from_iter(has_effect.then_some(HostRole::Relay));
        ElementPlan {
            hosts,
            delay,
            jitter,
            tail,
            loss,
            line_rate,
            line_rate_back,
            queue,
            ..ElementPlan::default()
        }
    }

    /// Forward, and back.
    pub(crate) fn lines(&self) -> [Line; 2] {
        let Self { delay, jitter, tail, loss, queue, .. } = *self;
        let recordings = self.trace.as_deref().map(Trace::recordings).unwrap_or_default();
        [0, 1].map(|direction| {
            let odds = Odds { loss, jitter, tail, recording: recordings[direction][..].into() };
            Line::new(Properties { delay, rate: self.rates[direction], queue }, odds)
        })
    }
}

/// The extra delay beyond the `least`, if the keys ask for a heavy tail.
fn read_tail(params: &Params, least: Nanos) -> Result<Option<HeavyTail>, Objection> {
    let fix = "give `link_delay` as the least, and above it `link_delay_p50` and `link_delay_p99`";
    match [P50, P99].map(|key| params.find::<Nanos>(&key)) {
        [None, None] => Ok(None),
        [Some(p50), Some(p99)] if least < p50 && p50 < p99 => {
            Ok(Some(HeavyTail { p50: p50 - least, p99: p99 - least }))
        }
        [Some(p50), Some(p99)] => {
            Err(P50.invalid(format!("the delays {least:#}, {p50:#} and {p99:#} do not rise"), fix))
        }
        [Some(_), None] => Err(P50.invalid("`link_delay_p50` needs `link_delay_p99`", fix)),
        [None, Some(_)] => Err(P99.invalid("`link_delay_p99` needs `link_delay_p50`", fix)),
    }
}

/// The trace among a cell's `files`. Each is read once, so that all cells of a run have the same.
pub(crate) fn read_trace(files: &Secrets) -> Result<Option<Arc<Trace>>, Objection> {
    static READ: LazyLock<Mutex<HashMap<PathBuf, Arc<Trace>>>> = LazyLock::new(Mutex::default);

    let Some(path) = files.get(TRACE.name) else { return Ok(None) };
    let (path, mut known) =
        (Path::new(OsStr::from_bytes(path.expose())), READ.lock().expect("no holder panics"));
    if !known.contains_key(path) {
        let trace = Trace::read(path).map_err(|why| {
            TRACE.invalid(
                format!("cannot use {}: {why}", path.display()),
                "docs/network.md describes the file",
            )
        })?;
        known.insert(path.into(), trace.into());
    }
    Ok(known.get(path).cloned())
}
