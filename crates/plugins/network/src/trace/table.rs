//! A CSV file of delays and losses, in lower case.

use triptime_measure::Nanos;

use super::{decimal, ensure_room};

const ROUND_TRIP_WORDS: [&str; 4] = ["rtt", "round", "roundtrip", "ping"];
const ONE_WAY_WORDS: [&str; 3] = ["delay", "latency", "owd"];
const LOSS_WORDS: [&str; 4] = ["lost", "loss", "dropped", "drop"];
/// What may stand in place of a lost packet's delay.
const NO_DELAY: [&str; 9] = ["", "-", "lost", "loss", "timeout", "nan", "na", "n/a", "null"];
const UNITS: [(&str, f64); 6] =
    [("ms", 1e6), ("us", 1e3), ("µs", 1e3), ("μs", 1e3), ("ns", 1.0), ("s", 1e9)];
const NAME_THE_COLUMNS: &str = "begin the file with a header such as `delay_ms,lost` or `rtt_ms`";

/// What a table's columns hold.
struct Columns {
    count: usize,
    delay: usize,
    lost: Option<usize>,
    /// The nanoseconds in a delay of 1 that has no unit of its own.
    unit: f64,
    is_round_trip: bool,
}

pub(super) fn read(text: &str) -> Result<Vec<Option<Nanos>>, String> {
    let first = text.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
    let first = first.ok_or("it is empty")?;
    let is_named = |word: &str| [&ROUND_TRIP_WORDS[..], &ONE_WAY_WORDS].concat().contains(&word);
    let has_header = words(first).any(is_named);
    let delimiter = [b';', b'\t', b','].into_iter().find(|&sign| first.contains(char::from(sign)));
    if !has_header && delimiter == Some(b',') && !text.contains('.') {
        return Err(format!(
            "its commas may be decimal commas or separate two columns; {NAME_THE_COLUMNS}"
        ));
    }

    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .comment(Some(b'#'))
        .trim(csv::Trim::All)
        .delimiter(delimiter.unwrap_or(b';'))
        .from_reader(text.as_bytes());
    let (mut columns, mut samples) = (None, Vec::new());
    for row in reader.records() {
        let row = row.map_err(|why| why.to_string())?;
        let line = row.position().map_or(0, csv::Position::line);
        let fields = Vec::from_iter(&row);
        let columns = match &columns {
            // A line of nothing but spaces.
            _ if fields == [""] => continue,
            Some(known) => known,
            None if has_header => {
                columns = Some(Columns::named(&fields)?);
                continue;
            }
            None => columns.insert(Columns::unnamed(fields.len())?),
        };
        samples.push(columns.sample(&fields).map_err(|why| format!("in line {line}, {why}"))?);
        ensure_room(samples.len())?;
    }
    Ok(samples)
}

impl Columns {
    fn named(header: &[&str]) -> Result<Self, String> {
        let places = |wanted: &[&str]| {
            let has_one = |&place: &usize| words(header[place]).any(|word| wanted.contains(&word));
            Vec::from_iter((0..header.len()).filter(has_one))
        };
        let [delay] = places(&[&ROUND_TRIP_WORDS[..], &ONE_WAY_WORDS].concat())[..] else {
            return Err("more than one column is named like a delay; keep one".into());
        };
        Ok(Self {
            count: header.len(),
            delay,
            lost: places(&LOSS_WORDS).into_iter().find(|&place| place != delay),
            unit: words(header[delay]).find_map(unit).unwrap_or(1e6),
            is_round_trip: places(&ROUND_TRIP_WORDS).contains(&delay),
        })
    }

    /// Without a header, a row is a delay in milliseconds, and perhaps whether the packet was lost.
    fn unnamed(count: usize) -> Result<Self, String> {
        if count > 2 {
            return Err(format!(
                "none of its {count} columns is named like a delay; {NAME_THE_COLUMNS}"
            ));
        }
        Ok(Self {
            count,
            delay: 0,
            lost: (count == 2).then_some(1),
            unit: 1e6,
            is_round_trip: false,
        })
    }

    fn sample(&self, fields: &[&str]) -> Result<Option<Nanos>, String> {
        if fields.len() != self.count {
            return Err(format!(
                "the number of columns is {} and not {}; with decimal commas, separate the columns by semicolons",
                fields.len(),
                self.count
            ));
        }
        let is_lost = match self.lost.map(|place| fields[place]) {
            None | Some("" | "0" | "false" | "no") => false,
            Some("1" | "true" | "yes" | "lost") => true,
            Some(other) => {
                return Err(format!(
                    "{other:?} does not say whether a packet was lost, as 0 or 1 does; {NAME_THE_COLUMNS}"
                ));
            }
        };
        let typed = fields[self.delay];
        if is_lost || NO_DELAY.contains(&typed) {
            return Ok(None);
        }
        let with_unit =
            UNITS.iter().find_map(|&(name, unit)| Some((typed.strip_suffix(name)?, unit)));
        let (number, unit) = with_unit.unwrap_or((typed, self.unit));
        let number =
            decimal(number).ok_or_else(|| format!("{typed:?} is no delay; {NAME_THE_COLUMNS}"))?;
        let ways = if self.is_round_trip { 2.0 } else { 1.0 };
        Ok(Some(Nanos((number * unit / ways).round() as u64)))
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|letter: char| !letter.is_alphabetic())
}

fn unit(word: &str) -> Option<f64> {
    let name = match word {
        "sec" | "secs" | "seconds" => "s",
        "usec" | "micros" | "microseconds" => "us",
        "nsec" | "nanos" | "nanoseconds" => "ns",
        other => other,
    };
    UNITS.iter().find(|(known, _)| *known == name).map(|&(_, nanos)| nanos)
}
