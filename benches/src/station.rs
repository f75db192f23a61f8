//! Whether a station's prediction agrees with real frames, and what a large one takes.

use std::process::Stdio;

use anyhow::{Context, Result};
use triptime_measure::{Metric, Nanos};
use triptime_testkit::station::{Block, Sends, scd};

use crate::harness::{Row, Workspace, product};
use crate::process::{Cost, cost};

/// A station in which every stream goes to one relay.
struct Case {
    /// Its streams of Sampled Values, and their frames a second.
    samples: (usize, u32),
    /// Its GOOSE control blocks, and the booleans in each.
    goose: (usize, usize),
    security: &'static str,
    /// Microseconds for the stack, and for signing or verifying.
    micros: (u64, u64),
    keys: &'static str,
}

const HMAC: &str = "hmac-sha256-128";
const GMAC: &str = "aes-gmac-128";
const CASES: [Case; 14] = [
    Case { samples: (0, 0), goose: (1, 2), security: HMAC, micros: (30, 53), keys: "" },
    Case { samples: (0, 0), goose: (20, 8), security: HMAC, micros: (30, 53), keys: "" },
    Case { samples: (0, 0), goose: (3, 8), security: "ecdsa-p256", micros: (20, 500), keys: "" },
    Case { samples: (1, 4000), goose: (6, 4), security: HMAC, micros: (20, 53), keys: "" },
    Case { samples: (2, 4000), goose: (10, 16), security: GMAC, micros: (25, 40), keys: "" },
    Case { samples: (3, 4000), goose: (8, 4), security: HMAC, micros: (22, 53), keys: "" },
    Case {
        samples: (3, 4000),
        goose: (8, 4),
        security: HMAC,
        micros: (22, 53),
        keys: "goose_first = true",
    },
    Case {
        samples: (4, 4800),
        goose: (12, 8),
        security: GMAC,
        micros: (15, 22),
        keys: "sampling = 'spread'",
    },
    Case {
        samples: (8, 2400),
        goose: (30, 4),
        security: "hmac-sha256-256",
        micros: (10, 15),
        keys: "link_rate = '1Gbit'",
    },
    Case { samples: (8, 4000), goose: (10, 200), security: HMAC, micros: (5, 6), keys: "" },
    Case { samples: (12, 4000), goose: (16, 30), security: GMAC, micros: (4, 5), keys: "" },
    Case { samples: (15, 4000), goose: (8, 8), security: HMAC, micros: (4, 4), keys: "" },
    Case {
        samples: (1, 4000),
        goose: (4, 60),
        security: GMAC,
        micros: (10, 20),
        keys: "link_rate = '10Mbit'",
    },
    Case {
        samples: (6, 4000),
        goose: (14, 8),
        security: HMAC,
        micros: (8, 14),
        keys: "[[test.switch]]\nname = 'bay'\nuplink = 'bus'\nieds = ['M*', 'P1*']",
    },
];

fn processor(security: &str, (stack, protection): (u64, u64)) -> String {
    format!(
        "send = '{stack}us'\nreceive = '{stack}us'\n[[cost]]\nsecurity = {security}\nprotect = '{protection}us'\nverify = '{protection}us'"
    )
}

pub(crate) fn rows() -> Result<Vec<Row>> {
    CASES.iter().map(compare).chain(large_station()?.map(Ok)).collect()
}

fn compare(case: &Case) -> Result<Row> {
    let Case { samples: (streams, rate), goose: (trips, booleans), security, micros, keys } = *case;
    let merging_units =
        (0..streams).map(|number| Block::new(&format!("M{number}"), Sends::Samples(rate), &["R"]));
    // Trips have three lengths and two priorities, and the relay publishes one of its own.
    let relays = (0..trips).map(|number| Block {
        priority: [4, 6][number % 2],
        ..Block::new(&format!("P{number}"), Sends::Goose(booleans + 10 * (number % 3)), &["R"])
    });
    let blocks =
        Vec::from_iter(merging_units.chain(relays).chain([Block::new("R", Sends::Goose(2), &[])]));

    let workspace = Workspace::new()?;
    workspace.write("station.scd", &scd(&blocks))?;
    workspace.write("relay.toml", &processor(&format!("'{security}'"), micros))?;
    let scenario = format!(
        "[[test]]\nstation = 'station.scd'\nprocessor = 'relay.toml'\nsecurity = '{security}'\ndeadline = '50ms'\nmessages = 400\n{keys}"
    );
    let run = workspace.run(product("triptime")?, &scenario)?;

    let prediction = run.tests[0].predictions.last().context("nothing was predicted")?;
    let relay =
        prediction.measured.as_ref().with_context(|| format!("{:?}", prediction.not_measured))?;
    let cell =
        run.cells.iter().find(|cell| cell.id == relay.cell).context("its cell is missing")?;
    let measured = cell.metric(Metric::LatencyLeftAlone).context("every event met a stall")?;
    let pairs =
        [(relay.predicted_p50_ns, measured.p50_ns), (relay.predicted_p99_ns, measured.p99_ns)];
    let agrees = |(predicted, measured): (Nanos, Option<Nanos>)| {
        measured.is_some_and(|measured| {
            predicted.0.abs_diff(measured.0) <= (measured.0 / 10).max(15_000)
        })
    };
    let [median, tail] = pairs.map(|(predicted, measured)| {
        format!("{predicted} and {}", measured.map_or("-".into(), |time| time.to_string()))
    });
    let [of_relay, of_port] = [&prediction.busiest_relay, &prediction.busiest_port]
        .map(|busiest| 100.0 * busiest.as_ref().map_or(0.0, |busiest| busiest.load));
    Ok(Row {
        what: format!(
            "{streams} SV and {trips} GOOSE under {security}, relay {of_relay:.0} %, port {of_port:.0} % {}",
            keys.lines().next().unwrap_or_default()
        ),
        found: format!(
            "predicted and measured p50 {median}, p99 {tail}, over {} events",
            measured.count
        ),
        target: "within 10 % or 15 µs",
        met: pairs.into_iter().all(agrees),
    })
}

/// 60 merging units and 140 relays behind 10 bay switches. Each relay publishes two control blocks.
fn large_station() -> Result<[Row; 2]> {
    let relay = |number: usize| format!("B{}_R{}", number % 10, number % 140);
    let merging_units = (0..60).map(|number| Block {
        subscribers: (0..5).map(|place| relay(number + 31 * place)).collect(),
        ..Block::new(&format!("B{}_M{number}", number % 10), Sends::Samples(4000), &[])
    });
    let goose = (0..280).map(|number| Block {
        name: format!("out{}", number / 140),
        priority: [6, 4][number / 140],
        subscribers: (1..=6 + usize::from(number < 20))
            .map(|place| relay(number + 13 * place + number / 140))
            .collect(),
        ..Block::new(&relay(number), Sends::Goose(8 + 24 * (number / 140)), &[])
    });
    let blocks = Vec::from_iter(merging_units.chain(goose));
    let subscriptions: usize = blocks.iter().map(|block| block.subscribers.len()).sum();

    let profiles = "['hmac-sha256-128', 'hmac-sha256-256', 'aes-gmac-128']";
    let switches = (0..10).map(|bay| format!("[[test.switch]]\nname = 'B{bay}'\nuplink = 'bus'\nlink_rate = '1Gbit'\nieds = 'B{bay}_*'\n"));
    let switches = String::from_iter(switches);
    let workspace = Workspace::new()?;
    workspace.write("station.scd", &scd(&blocks))?;
    workspace.write("relay.toml", &processor(profiles, (15, 25)))?;
    let predict = |phasings: u64| -> Result<(Cost, u64)> {
        let scenario = format!(
            "[[test]]\nstation = 'station.scd'\nprocessor = 'relay.toml'\nsecurity = {profiles}\nphasings = {phasings}\n{switches}"
        );
        workspace.write("scenario.toml", &scenario)?;
        let out = workspace.path(&format!("out-{phasings}"));
        let mut command = product("triptime")?;
        command
            .arg("predict")
            .arg(workspace.path("scenario.toml"))
            .arg("--out")
            .arg(&out)
            .stdout(Stdio::null());
        Ok((cost(&mut command)?, out.join("report.html").metadata()?.len()))
    };
    let ((usual, page), (finer, _)) = (predict(50)?, predict(500)?);
    let (time_ratio, memory_ratio) =
        (finer.seconds / usual.seconds, finer.megabytes / usual.megabytes);
    Ok([
        Row {
            what: format!(
                "200 IEDs, 60 SV streams and {subscriptions} subscriptions, under three profiles and without security"
            ),
            found: format!(
                "{:.1} s and {:.0} MB; the page has {} kB",
                usual.seconds,
                usual.megabytes,
                page / 1000
            ),
            target: "under 30 s and 500 MB",
            met: usual.seconds < 30.0 && usual.megabytes < 500.0,
        },
        Row {
            what: "The same with ten times the phasings".into(),
            found: format!(
                "{time_ratio:.1} times the time, and {memory_ratio:.2} times the memory"
            ),
            target: "at most 11 times, and 1.1 times",
            met: time_ratio <= 11.0 && memory_ratio <= 1.1,
        },
    ])
}
