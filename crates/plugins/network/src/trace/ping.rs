//! The output of `ping`, in lower case. Each way is taken to need half of a round trip.

use triptime_measure::Nanos;

use super::{decimal, ensure_room};

/// Sequence numbers have 16 bits.
const WRAP: i64 = 1 << 16;

/// Windows translates every word, so a reply is known by its shape alone.
pub(super) fn is_output(text: &str) -> bool {
    text.lines().any(|line| one_way_delay(line).is_some())
}

pub(super) fn read(text: &str) -> Result<Vec<Option<Nanos>>, String> {
    let is_numbered =
        text.lines().any(|line| one_way_delay(line).and(sequence_number(line)).is_some());
    if is_numbered { read_numbered(text) } else { read_unnumbered(text) }
}

/// A request is lost unless some line has a time for its number.
fn read_numbered(text: &str) -> Result<Vec<Option<Nanos>>, String> {
    let (mut samples, mut sent) = (Vec::new(), None);
    // The first request's number, and the latest one's, which is counted on past the wrap.
    let mut numbers: Option<(i64, i64)> = None;
    for (line, line_number) in text.lines().zip(1..) {
        if let Some((count, _)) = line.split_once(" packets transmitted") {
            sent = count.trim().parse::<usize>().ok();
        }
        if numbers.is_some() && line.starts_with("ping ") {
            return Err(format!("another run of ping begins in line {line_number}; keep one"));
        }
        let Some(number) = sequence_number(line) else { continue };
        // Linux counts from 1 and BSD from 0. After a heading, any earlier requests were lost.
        let has_heading = text.trim_start().starts_with("ping ");
        let (first, latest) =
            numbers.unwrap_or((if has_heading { number.min(1) } else { number }, number));
        let number = latest + (number - latest + WRAP / 2).rem_euclid(WRAP) - WRAP / 2;
        numbers = Some((first, latest.max(number)));
        let Ok(place) = usize::try_from(number - first) else { continue };
        ensure_room(place + 1)?;
        samples.resize(samples.len().max(place + 1), None);
        // Of a duplicate, the first copy counts.
        samples[place] = samples[place].or(one_way_delay(line));
    }
    if let Some(sent) =
        sent.filter(|&sent| sent > samples.len() && numbers.is_some_and(|(first, _)| first <= 1))
    {
        ensure_room(sent)?;
        samples.resize(sent, None);
    }
    Ok(samples)
}

/// Windows prints a heading, one line for each request, an empty line, and its statistics.
fn read_unnumbered(text: &str) -> Result<Vec<Option<Nanos>>, String> {
    let is_heading = |line: &&str| line.is_empty() || line.ends_with(':');
    let mut lines = text.lines().map(str::trim).skip_while(is_heading);
    let samples = lines.by_ref().take_while(|line| !is_heading(line)).map(one_way_delay).collect();
    match lines.any(|line| one_way_delay(line).is_some()) {
        true => Err("it has replies after an empty line or a heading; keep one run of ping".into()),
        false => Ok(samples),
    }
}

/// Half of the time in a line such as `64 bytes from 192.0.2.1: icmp_seq=7 ttl=57 time=41.3 ms`.
fn one_way_delay(line: &str) -> Option<Nanos> {
    let (_, fields) = line.split_once(": ")?;
    fields.match_indices(['=', '<']).find_map(|(place, sign)| {
        // The statistics have spaces around their signs.
        let value = Some(&fields[place + 1..]).filter(|value| !value.starts_with(' '))?;
        let millis = decimal(value.split_once("ms")?.0)?;
        // Under 1 ms, Windows says no more than that.
        let round_trip = if sign == "<" { millis / 2.0 } else { millis };
        Some(Nanos((round_trip * 1e6 / 2.0).round() as u64))
    })
}

fn sequence_number(line: &str) -> Option<i64> {
    let (_, after) =
        ["seq=", "icmp_req=", "icmp_seq "].iter().find_map(|name| line.split_once(name))?;
    let digits = after.split(|letter: char| !letter.is_ascii_digit()).next()?;
    Some(digits.parse::<u32>().ok()?.into())
}
