//! A scenario with the shape of a capture's traffic. It takes none of the streams' identities.

use std::fmt::Write;

use anyhow::Result;
use toml::Value;
use triptime_capture::{Protocol, Stream, Survey};
use triptime_measure::Nanos;
use triptime_wire::sv;

use super::schemes::{MACS, SUITE};
use super::trial::Trial;
use crate::commands::inspect::capture::protocol;
use crate::commands::inspect::entries::tame;

const MOST_TESTS: usize = 200;
/// For a stream that is too slow to measure as it was.
const LEAST_RATE: f64 = 20.0;

pub(super) fn scenario(survey: &Survey, file: &str, trial: &mut Trial) -> Result<String> {
    let name = Value::from(format!(
        "What would securing the traffic in {} cost?",
        String::from_iter(tame(file).chars().take(200))
    ));
    let mut text = format!("name = {name}\n");
    let mut streams = Vec::from_iter((1..).zip(&survey.streams));
    streams
        .sort_by_key(|(_, stream)| std::cmp::Reverse((stream.pdu_bytes.is_some(), stream.frames)));
    if let Some(rest @ 1..) = streams.len().checked_sub(MOST_TESTS) {
        writeln!(text, "# The {rest} streams with the fewest frames are left out.")?;
    }
    streams.truncate(MOST_TESTS);
    streams.sort_by_key(|&(number, _)| number);
    for (number, stream) in streams {
        let label = if stream.name.is_empty() { &stream.destination } else { &stream.name };
        let label = format!("{number}: {}", String::from_iter(tame(label).chars().take(100)));
        let Some([_, longest_pdu]) = stream.pdu_bytes else {
            trial.leave_out(&label, "it is encrypted, so its PDUs cannot be read");
            continue;
        };
        let test = format!(
            "\n[[test]]\nname = {}\n{}",
            Value::from(label.as_str()),
            keys(stream, longest_pdu)?
        );
        if trial.accepts(&label, &test) {
            text += &test;
        }
    }
    Ok(text)
}

fn keys(stream: &Stream, longest_pdu: usize) -> Result<String> {
    use Protocol::{Goose, Mms, RGoose, RSv, Sv, TunnelledGoose, TunnelledSv};
    let transport = protocol(stream).replace("tunnelled", "r");
    let security = if stream.protocol == Mms { SUITE } else { MACS };
    let mut text = format!("transport = \"{transport}\"\nsecurity = {security}\n");
    let (own_keys, least_size) = match stream.protocol {
        Mms => (mms_keys(stream), 64),
        Goose | RGoose | TunnelledGoose => (goose_keys(stream), 90),
        Sv | RSv | TunnelledSv => sv_keys(stream),
    };
    let most_size = match stream.protocol {
        Mms => 65_000,
        Goose | Sv => 1492,
        _ => 8192,
    };
    let size = longest_pdu.max(least_size).min(most_size);
    let other_size = (size != longest_pdu).then(|| format!(" # the longest had {longest_pdu}"));
    writeln!(text, "size = {size}{}", other_size.unwrap_or_default())?;

    let offered = stream.offered_per_s.unwrap_or(0.0);
    let rate = offered.clamp(LEAST_RATE, 1e6).round();
    let slower = (offered < LEAST_RATE)
        .then(|| format!(" # it had {offered:.2}, which would take long to measure"));
    writeln!(
        text,
        "rate = {rate}{}\nmessages = {}",
        slower.unwrap_or_default(),
        rate.clamp(100.0, 10_000.0)
    )?;
    text += &own_keys;
    match (stream.protocol, stream.vlan.filter(|&vlan| vlan < 4095).zip(stream.priority)) {
        (Goose | Sv, Some((vlan, priority))) => {
            writeln!(text, "vlan = {vlan}\npriority = {priority}")?
        }
        (Goose | Sv, None) => writeln!(text, "vlan = \"none\"")?,
        _ => {}
    }
    Ok(text)
}

fn count(stream: &Stream, what: &str) -> u64 {
    stream.counts.get(what).copied().unwrap_or(0)
}

fn mms_keys(stream: &Stream) -> String {
    let pattern =
        if count(stream, "reports") > count(stream, "requests") { "one-way" } else { "round-trip" };
    format!("pattern = \"{pattern}\"\ndeadline = \"TT3\"\n")
}

fn goose_keys(stream: &Stream) -> String {
    let millis =
        |time: Option<Nanos>| time.map(|time| (time.0 as f64 / 1e6).round().clamp(1.0, 60_000.0));
    let min_time = millis(stream.min_time_ns).unwrap_or(2.0);
    let max_time = millis(stream.max_time_ns).unwrap_or(1000.0).max(min_time);
    format!("spacing = \"jittered\"\nmin_time = \"{min_time}ms\"\nmax_time = \"{max_time}ms\"\n")
}

/// Keys for ASDUs like the stream's, and the octets of their PDU. `size` makes up any optional members.
fn sv_keys(stream: &Stream) -> (String, usize) {
    let asdus = count(stream, "asdus").div_ceil(stream.frames).clamp(1, 64) as usize;
    let samples = vec![0; stream.sample_bytes.unwrap_or(0).max(4)];
    // A name of the same length that no relay knows.
    let sv_id = String::from_iter(
        "TT/".chars().chain(std::iter::repeat('x')).take(stream.name.len().clamp(1, 255)),
    );
    let asdu = sv::Asdu {
        sv_id: sv_id.as_bytes(),
        dat_set: None,
        smp_cnt: 0,
        conf_rev: 1,
        refr_tm: None,
        smp_synch: 0,
        smp_rate: None,
        samples: &samples,
        trailer: &[],
    };
    let mut pdu = Vec::new();
    sv::encode(&mut pdu, std::iter::repeat_n(asdu, asdus));
    (format!("asdus = {asdus}\nsample_bytes = {}\nsv_id = \"{sv_id}\"\n", samples.len()), pdu.len())
}
