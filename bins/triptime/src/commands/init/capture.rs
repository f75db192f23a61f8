//! A scenario with the shape of a capture's traffic. It takes none of the streams' identities.

use std::fmt::Write;

use anyhow::{Result, ensure};
use toml::Value;
use triptime_capture::{Protocol, Stream, Survey};
use triptime_measure::Nanos;

use super::schemes::{MACS, SUITE};
use crate::commands::inspect::capture::protocol;
use crate::commands::inspect::entries::tame;

const MOST_TESTS: usize = 200;
/// For a stream that is too slow to measure as it was.
const LEAST_RATE: f64 = 20.0;

pub(super) fn scenario(survey: &Survey, file: &str) -> Result<String> {
    let name = Value::from(format!("What would securing the traffic in {} cost?", tame(file)));
    let mut text = format!("name = {name}\n");
    let mut streams =
        Vec::from_iter((1..).zip(&survey.streams).filter(|(_, it)| it.pdu_bytes.is_some()));
    ensure!(!streams.is_empty(), "it has no stream that can be read");
    streams.sort_by_key(|(_, it)| std::cmp::Reverse(it.frames));
    if let Some(rest @ 1..) = streams.len().checked_sub(MOST_TESTS) {
        writeln!(text, "# The {rest} streams with the fewest frames are left out.")?;
    }
    streams.truncate(MOST_TESTS);
    streams.sort_by_key(|it| it.0);
    for (number, stream) in streams {
        let label = if stream.name.is_empty() { &stream.destination } else { &stream.name };
        let label = String::from_iter(tame(label).chars().take(100));
        writeln!(text, "\n[[test]]\nname = {}", Value::from(format!("{number}: {label}")))?;
        test(stream, &mut text)?;
    }
    Ok(text)
}

fn test(stream: &Stream, text: &mut String) -> Result<()> {
    use Protocol::{Goose, Mms, RGoose, Sv, TunnelledGoose};
    let count = |what| stream.counts.get(what).copied().unwrap_or(0);
    let is_goose = matches!(stream.protocol, Goose | RGoose | TunnelledGoose);
    let (sizes, security, messages) = match stream.protocol {
        Mms => (64..=65_000, SUITE, count("reports").max(count("requests")).saturating_sub(1)),
        Goose => (90..=1492, MACS, count("events")),
        Sv => (64..=1492, MACS, stream.frames - 1),
        _ if is_goose => (90..=8192, MACS, count("events")),
        _ => (64..=8192, MACS, stream.frames - 1),
    };
    writeln!(
        text,
        "transport = \"{}\"\nsecurity = {security}",
        protocol(stream).replace("tunnelled", "r")
    )?;
    let seen = stream.pdu_bytes.map_or(0, |[_, most]| most);
    let size = seen.clamp(*sizes.start(), *sizes.end());
    writeln!(
        text,
        "size = {size}{}",
        if size == seen { String::new() } else { format!(" # the longest had {seen}") }
    )?;

    let seen = Some(messages as f64 * 1e9 / stream.duration_ns.0 as f64)
        .filter(|it| it.is_finite())
        .unwrap_or(0.0);
    let rate = seen.clamp(LEAST_RATE, 1e6).round();
    let slower = (seen < LEAST_RATE)
        .then(|| format!(" # it had {seen:.2}, which would take long to measure"));
    writeln!(
        text,
        "rate = {rate}{}\nmessages = {}",
        slower.unwrap_or_default(),
        rate.clamp(100.0, 10_000.0)
    )?;
    if stream.protocol == Mms {
        let pattern = if count("reports") > count("requests") { "one-way" } else { "round-trip" };
        writeln!(text, "pattern = \"{pattern}\"\ndeadline = \"TT3\"")?;
    } else if is_goose {
        let millis =
            |time: Option<Nanos>| time.map(|it| (it.0 as f64 / 1e6).round().clamp(1.0, 60_000.0));
        let least = millis(stream.min_time_ns).unwrap_or(2.0);
        let most = millis(stream.max_time_ns).unwrap_or(1000.0).max(least);
        writeln!(
            text,
            "spacing = \"jittered\"\nmin_time = \"{least}ms\"\nmax_time = \"{most}ms\""
        )?;
    } else {
        // The least that can be said of its ASDUs. `size` makes up the rest.
        writeln!(
            text,
            "asdus = {}\nsample_bytes = 4",
            (count("asdus") / stream.frames).clamp(1, 64)
        )?;
    }
    match (stream.protocol, stream.vlan.filter(|&it| it < 4095).zip(stream.priority)) {
        (Goose | Sv, Some((vlan, priority))) => {
            writeln!(text, "vlan = {vlan}\npriority = {priority}")?
        }
        (Goose | Sv, None) => writeln!(text, "vlan = \"none\"")?,
        _ => {}
    }
    Ok(())
}
