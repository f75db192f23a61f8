//! The board, for Prometheus. Percentiles cannot be averaged, so it gets buckets.

use std::time::SystemTime;

use anyhow::Result;
use prometheus::TextEncoder;
use prometheus::proto::{
    Bucket, Counter, Gauge, Histogram, LabelPair, Metric as Sample, MetricFamily, MetricType,
};
use triptime_measure::{Distribution, Metric, Nanos};

use crate::board::{Board, Row};

/// In microseconds. The transfer-time classes are among them.
const BUCKETS: [u64; 19] = [
    5, 10, 20, 50, 100, 200, 500, 1000, 2000, 3000, 5000, 10_000, 20_000, 50_000, 100_000, 200_000,
    500_000, 1_000_000, 2_000_000,
];

/// A family's name, its help, the label that tells a cell's series apart, and those series.
type Family = (&'static str, &'static str, &'static str, fn(&Row) -> Vec<(&'static str, f64)>);

const FAMILIES: [Family; 6] = [
    ("messages_total", "Messages that fell due, by what became of them.", "outcome", |row| {
        let ledger = &row.ledger;
        let counts = [
            ("on_time", ledger.on_time),
            ("late", ledger.late),
            ("rejected", ledger.rejected),
            ("lost", ledger.lost),
            ("unsent", ledger.unsent),
        ];
        counts.map(|(name, count)| (name, count as f64)).into()
    }),
    ("intervals_total", "Intervals up to the last that was logged.", "state", |row| {
        let [measured, suspect] = row.intervals;
        [("measured", measured - suspect), ("clock_suspect", suspect), ("gap", row.gaps())]
            .map(|(name, count)| (name, count as f64))
            .into()
    }),
    ("events_total", "Events on the timeline.", "event", |row| {
        row.events.iter().map(|(event, &count)| (event.name(), count as f64)).collect()
    }),
    ("deadline_seconds", "How soon after it is due a message must have arrived.", "", |row| {
        vec![("", seconds(row.header.deadline_ns))]
    }),
    (
        "last_interval_worst_seconds",
        "The slowest delivery in the last interval, since due.",
        "",
        |row| {
            Vec::from_iter(row.last.as_ref().and_then(|interval| {
                Some(("", seconds(Metric::SinceDue.find_in(&interval.metrics)?.max())))
            }))
        },
    ),
    (
        "last_interval_timestamp_seconds",
        "When the last interval that was logged ended.",
        "",
        |row| {
            let ended = row.reached().and_then(|offset| {
                row.header.calendar.time(offset).duration_since(SystemTime::UNIX_EPOCH).ok()
            });
            Vec::from_iter(ended.map(|time| ("", time.as_secs_f64())))
        },
    ),
];

pub(crate) fn draw<'a>(board: &'a Board) -> Result<String> {
    let mut families = Vec::new();
    for (name, help, label, series) in FAMILIES {
        let kind = if name.ends_with("_total") { MetricType::COUNTER } else { MetricType::GAUGE };
        let of_row = |row: &'a Row| {
            series(row).into_iter().map(move |(which, value)| {
                let (mut metric, mut counter, mut gauge) = (
                    labelled(&row.header.name, &row.id, [label, which]),
                    Counter::default(),
                    Gauge::default(),
                );
                counter.set_value(value);
                gauge.set_value(value);
                if kind == MetricType::COUNTER {
                    metric.set_counter(counter)
                } else {
                    metric.set_gauge(gauge)
                }
                metric
            })
        };
        families.extend(family(name, help, kind, board.rows().flat_map(of_row).collect()));
    }
    let histograms = board.rows().map(|row| {
        let mut metric = labelled(&row.header.name, &row.id, ["", ""]);
        metric.set_histogram(histogram(&row.since_due));
        metric
    });
    let help = "From a delivered message being due to its being verified and decoded.";
    families.extend(family("since_due_seconds", help, MetricType::HISTOGRAM, histograms.collect()));
    let failures = board.header().into_iter().flat_map(|header| {
        board.failures.keys().map(|id| {
            let (mut metric, mut gauge) = (labelled(&header.name, id, ["", ""]), Gauge::default());
            gauge.set_value(1.0);
            metric.set_gauge(gauge);
            metric
        })
    });
    let help =
        "The variant was refused at the start, or nothing of it counts. It has no other series.";
    families.extend(family("failed", help, MetricType::GAUGE, failures.collect()));
    Ok(TextEncoder::new().encode_to_string(&families)?)
}

fn seconds(time: Nanos) -> f64 {
    time.0 as f64 / 1e9
}

fn family(name: &str, help: &str, kind: MetricType, metrics: Vec<Sample>) -> Option<MetricFamily> {
    let mut family = MetricFamily::default();
    family.set_name(format!("triptime_{name}"));
    family.set_help(help.into());
    family.set_field_type(kind);
    family.set_metric(metrics);
    Some(family).filter(|family| !family.get_metric().is_empty())
}

fn labelled(soak: &str, cell: &str, more: [&str; 2]) -> Sample {
    let all =
        [["soak", soak], ["cell", cell], more].into_iter().filter(|[name, _]| !name.is_empty());
    let pair = |[name, value]: [&str; 2]| {
        let mut pair = LabelPair::default();
        pair.set_name(name.into());
        pair.set_value(value.into());
        pair
    };
    Sample::from_label(all.map(pair).collect())
}

/// A sample counts at the top of its own bucket, so none is put under a bound that it may exceed.
fn histogram(samples: &Distribution) -> Histogram {
    let bucket = |bound: Nanos| {
        let within = samples
            .histogram()
            .iter_recorded()
            .take_while(|bucket_value| bucket_value.value_iterated_to() <= bound.0);
        let mut bucket = Bucket::default();
        bucket.set_cumulative_count(within.map(|bucket_value| bucket_value.count_at_value()).sum());
        bucket.set_upper_bound(seconds(bound));
        bucket
    };
    let mut histogram = Histogram::default();
    histogram.set_sample_count(samples.count());
    histogram.set_sample_sum(seconds(samples.mean()) * samples.count() as f64);
    histogram.set_bucket(BUCKETS.map(Nanos::micros).map(bucket).into());
    histogram
}
