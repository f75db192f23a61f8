//! The `data_set` key: a list of types, turned into values that can change.

use std::time::Duration;

use triptime_framing::ethernet::MTU;
use triptime_plugin::nearest;
use triptime_wire::data::{MAX_DEPTH, Value};
use triptime_wire::time::UtcTime;

/// A trip with its three phases, quality and time; then a breaker-failure start and a reclose
/// block, each with its quality.
const TRIP: &str = "4 * boolean, quality, timestamp, boolean, quality, boolean, quality";

/// Every value takes at least two octets, so no more than this fit a frame.
const MAX_VALUES: usize = MTU / 2;

fn types() -> [(&'static str, Value); 21] {
    [
        ("boolean", Value::Boolean(false)),
        ("quality", Value::BitString { unused: 3, octets: vec![0, 0] }),
        ("double-point", Value::BitString { unused: 6, octets: vec![0x80] }),
        ("bit-string", Value::BitString { unused: 0, octets: vec![0] }),
        ("timestamp", Value::UtcTime(UtcTime::new(Duration::from_secs(1_700_000_000), 0x0a))),
        ("enum", Value::Integer(2)),
        ("int8", Value::Integer(-100)),
        ("int16", Value::Integer(-10_000)),
        ("int24", Value::Integer(-1_000_000)),
        ("int32", Value::Integer(-100_000_000)),
        ("int64", Value::Integer(-1_000_000_000_000_000_000)),
        ("uint8", Value::Unsigned(200)),
        ("uint16", Value::Unsigned(60_000)),
        ("uint24", Value::Unsigned(10_000_000)),
        ("uint32", Value::Unsigned(4_000_000_000)),
        ("float32", Value::Float32(49.98)),
        ("float64", Value::Float64(110_000.5)),
        ("octet-string", Value::OctetString(vec![0xa5; 8])),
        ("visible-string", Value::VisibleString(b"Feeder 1".to_vec())),
        ("unicode-string", Value::UnicodeString("Bay 1".into())),
        (
            "entry-time",
            Value::BinaryTime { millis_of_day: 43_200_000, days_since_1984: Some(15_000) },
        ),
    ]
}

/// The values for a list such as `trip` or `2 * {boolean, quality}, [8 * float32]`.
pub(crate) fn parse(text: &str) -> Result<Vec<Value>, String> {
    let text = text.to_lowercase();
    let mut parser = Parser { rest: if text == "trip" { TRIP } else { &text }, values: 0 };
    let values = parser.list(0)?;
    match parser.rest.trim_start().chars().next() {
        None => Ok(values),
        Some(stray) => Err(format!("commas part the types, and {stray:?} stands where one should")),
    }
}

/// Whether it is one type's name and no more.
pub(crate) fn is_a_type(text: &str) -> bool {
    let is_a_word =
        text.trim().chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter));
    is_a_word && parse(text.trim()).is_ok_and(|values| values.len() == 1)
}

/// Changes the first value, and none of its width.
pub(crate) fn change(values: &mut [Value]) {
    let Some(first) = values.first_mut() else { return };
    match first {
        Value::Array(items) | Value::Structure(items) => change(items),
        Value::Boolean(value) => *value = !*value,
        Value::BitString { unused: 7, octets } => octets[0] ^= 0x80,
        Value::BitString { octets, .. } => octets[0] ^= 0xc0,
        Value::Integer(value) => *value ^= 1,
        Value::Unsigned(value) => *value ^= 1,
        Value::Float32(value) => *value = -*value,
        Value::Float64(value) => *value = -*value,
        Value::OctetString(octets) | Value::VisibleString(octets) => octets[0] ^= 0x20,
        Value::BinaryTime { millis_of_day, .. } => *millis_of_day ^= 1,
        Value::UnicodeString(text) => {
            let digit = if text.pop() == Some('1') { '2' } else { '1' };
            text.push(digit);
        }
        Value::UtcTime(time) => {
            *time = UtcTime::new(time.since_epoch() + Duration::from_secs(1), time.quality);
        }
    }
}

struct Parser<'a> {
    rest: &'a str,
    /// How many values there are so far, repeats included.
    values: usize,
}

impl<'a> Parser<'a> {
    fn list(&mut self, depth: usize) -> Result<Vec<Value>, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} deep"));
        }
        let mut list = Vec::new();
        loop {
            let repeats = self.repeats()?;
            let before = self.values;
            let member = self.member(depth)?;
            self.values = repeats.saturating_mul(self.values - before + 1).saturating_add(before);
            if self.values > MAX_VALUES {
                return Err(format!("more than {MAX_VALUES} values do not fit a frame"));
            }
            list.extend(std::iter::repeat_n(member, repeats));
            if !self.eat(',') {
                return Ok(list);
            }
        }
    }

    fn repeats(&mut self) -> Result<usize, String> {
        match self.take(|c| c.is_ascii_digit()) {
            "" => Ok(1),
            digits => (digits.parse().ok())
                .filter(|&count| count > 0 && self.eat('*'))
                .ok_or_else(|| format!("{digits} must be a count from 1, as in 3 * boolean")),
        }
    }

    fn member(&mut self, depth: usize) -> Result<Value, String> {
        if self.eat('{') {
            return self.group(depth, '}').map(Value::Structure);
        }
        if self.eat('[') {
            let items = self.group(depth, ']')?;
            let alike = items.iter().all(|item| *item == items[0]);
            return alike.then_some(Value::Array(items)).ok_or("an array holds one type".into());
        }
        let name = self.take(|c| c.is_alphanumeric() || "-_".contains(c)).replace('_', "-");
        let name = match name.as_str() {
            "" => {
                return Err(
                    "a type is missing; a structure goes in { }, and an array in [ ]".into()
                );
            }
            "dbpos" => "double-point".into(),
            "utctime" => "timestamp".into(),
            _ => name,
        };
        let (types, names) = (types(), types().map(|(name, _)| name));
        let value = types
            .into_iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| value)
            .ok_or_else(|| {
                let near = nearest(&name, names).map(|near| format!(" (did you mean {near}?)"));
                format!("\"{name}\"{} is none of {}", near.unwrap_or_default(), names.join(", "))
            })?;
        if !self.eat('(') {
            return Ok(value);
        }
        // A Unicode string's length is in octets, of which its 255 characters may take four each.
        let longest = if name == "unicode-string" { 4 * 255 } else { 255 };
        let length = self.take(|c| c.is_ascii_digit()).parse::<usize>().ok();
        let length = length.filter(|length| (1..=longest).contains(length) && self.eat(')'));
        let length = length.ok_or(format!("a length is from 1 to {longest}, in parentheses"))?;
        Ok(match name.as_str() {
            "bit-string" => Value::BitString {
                unused: (length.wrapping_neg() % 8) as u8,
                octets: vec![0; length.div_ceil(8)],
            },
            "octet-string" => Value::OctetString(vec![0xa5; length]),
            "visible-string" => Value::VisibleString(vec![b'x'; length]),
            "unicode-string" => Value::UnicodeString("1".repeat(length)),
            _ => return Err(format!("only a string has a length, and {name} is none")),
        })
    }

    fn group(&mut self, depth: usize, close: char) -> Result<Vec<Value>, String> {
        let items = self.list(depth + 1)?;
        self.eat(close).then_some(items).ok_or_else(|| format!("a {close} is missing"))
    }

    fn eat(&mut self, symbol: char) -> bool {
        self.rest.trim_start().strip_prefix(symbol).inspect(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }
}

#[cfg(test)]
mod tests {
    use triptime_wire::data::encode_all;

    use super::*;

    #[test]
    fn counts_structures_and_arrays_expand() {
        let pair = Value::Structure(vec![Value::Boolean(false), Value::Integer(2)]);
        let array = Value::Array(vec![Value::Float32(49.98); 3]);
        assert_eq!(parse("2*{ Boolean ,enum},[3 * float32]"), Ok(vec![pair.clone(), pair, array]));
        assert_eq!(parse("Trip").unwrap().len(), 10);
    }

    #[test]
    fn a_fault_is_named() {
        for (text, cause) in [
            ("bolean", "did you mean boolean?"),
            ("boolean quality", "commas part the types"),
            ("{boolean", "a } is missing"),
            ("0 * boolean", "must be a count"),
            ("[boolean, enum]", "one type"),
            ("", "a type is missing"),
            ("700 * {700 * {700 * boolean}}", "do not fit"),
            (&"{".repeat(100_000), "nests"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn every_type_changes_without_changing_its_size() {
        for (name, value) in types() {
            let (mut values, mut before, mut after) = ([value], Vec::new(), Vec::new());
            encode_all(&values, &mut before);
            change(&mut values);
            encode_all(&values, &mut after);
            assert!(before != after && before.len() == after.len(), "{name}");
        }
    }
}
