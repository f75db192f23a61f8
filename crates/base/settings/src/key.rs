use triptime_time::Nanos;

use crate::{BitRate, FromValue, Objection, Value};

/// What values a key takes.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    /// `true` or `false`.
    Boolean,
    /// A whole number in this range, ends included.
    Integer(i64, i64),
    /// A number from 0 to `max` that other tools write in hex without saying so. Digits in quotes
    /// may have been copied from one, so they are refused rather than read as decimal.
    Identifier {
        /// The highest.
        max: i64,
    },
    /// A number in this range, which need not be whole.
    Number(f64, f64),
    /// A number of events a second in this range.
    Rate(f64, f64),
    /// A share from 0 to 1, or in per cent with its sign.
    Fraction,
    /// A [`BitRate`] with its unit.
    BitRate,
    /// A time with its unit in this range, or one of the named times.
    Time(Nanos, Nanos, &'static [(&'static str, Nanos)]),
    /// One of these words.
    Choice(&'static [&'static str]),
    /// Text that its transport interprets.
    Text,
    /// A path relative to the scenario. The runner reads the file; a daemon never does.
    File,
    /// A file that is too large to hold. Its transport is given the path in place of the content.
    LargeFile,
}

/// A scenario key.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// Its name in a scenario and in results.
    pub name: &'static str,
    /// What it takes.
    pub kind: Kind,
    /// Its value when the scenario gives none, unless that depends on other keys.
    pub default: Option<&'static str>,
    /// An earlier key, whose value is its default.
    pub follows: Option<&'static str>,
    /// A word that it takes besides its kind's values, for "not at all". Reading it gives `None`.
    pub off: Option<&'static str>,
    /// For a choice: whether what was typed is another tool's name for this word of it.
    pub alias: Option<fn(word: &str, typed: &str) -> bool>,
    /// For text that is itself a list: whether a value is just one item. An axis of nothing but
    /// those was probably meant as one value, and is refused.
    pub is_item: Option<fn(&str) -> bool>,
    /// Whether it selects protection. A cell's control has `"none"` for every such key.
    pub protects: bool,
    /// Whether it says more about the protection, and so means nothing without it.
    pub qualifies: bool,
    /// Whether it describes the conditions under which a protection runs, and is not part of the
    /// choice of a profile. Of a cell's files, its control is given only those of such keys.
    pub is_circumstance: bool,
    /// Whether it makes something happen from time to time, unless it is off. Its cell is then
    /// measured in one unbroken stretch.
    pub is_periodic: bool,
    /// Whether only a real network acts on it. The throwaway lab carries it, and nothing changes.
    pub needs_real_network: bool,
    /// Whether it stands for a fact that a file does not give. Its value is then always shown.
    pub is_assumption: bool,
    /// For a file: whether a change to it reaches the ends while they run.
    pub is_watched: bool,
    /// What it means, for `triptime list` and the manual.
    pub help: &'static str,
}

impl Key {
    /// A key without a fixed default.
    pub const fn new(name: &'static str, kind: Kind, help: &'static str) -> Self {
        Self {
            name,
            kind,
            default: None,
            follows: None,
            off: None,
            alias: None,
            is_item: None,
            protects: false,
            qualifies: false,
            is_circumstance: false,
            is_periodic: false,
            needs_real_network: false,
            is_assumption: false,
            is_watched: false,
            help,
        }
    }

    /// This key with a default, as a scenario would spell it.
    #[must_use]
    pub const fn or(self, default: &'static str) -> Self {
        Self { default: Some(default), ..self }
    }

    /// This key with a word that turns it off, as it is by default. A table then shows which cells
    /// are without it.
    #[must_use]
    pub const fn or_off(self, word: &'static str) -> Self {
        Self { off: Some(word), ..self.or(word) }
    }

    /// This key, also taking other tools' names for its words. They come in lower case, with hyphens.
    #[must_use]
    pub const fn also_known_as(self, alias: fn(&str, &str) -> bool) -> Self {
        Self { alias: Some(alias), ..self }
    }

    /// This key, whose text is a list of such items.
    #[must_use]
    pub const fn listing(self, is_item: fn(&str) -> bool) -> Self {
        Self { is_item: Some(is_item), ..self }
    }

    /// This key, as one that says more about the protection.
    #[must_use]
    pub const fn qualifying(self) -> Self {
        Self { qualifies: true, ..self }
    }

    /// Marks a key as a circumstance, which is never what is chosen.
    #[must_use]
    pub const fn circumstance(self) -> Self {
        Self { is_circumstance: true, ..self }
    }

    /// Marks a key as the period of something that happens during a run, such as a rekey. That is a
    /// circumstance too.
    #[must_use]
    pub const fn periodic(self) -> Self {
        Self { is_periodic: true, ..self.circumstance() }
    }

    /// Marks a file that may change while its cell runs.
    #[must_use]
    pub const fn watched(self) -> Self {
        Self { is_watched: true, ..self }
    }

    /// Marks a key on which only a real network's switches and routers act.
    #[must_use]
    pub const fn for_real_networks(self) -> Self {
        Self { needs_real_network: true, ..self }
    }

    /// Whether its value is part of a profile, among which an answer chooses.
    pub fn is_of_profile(&self) -> bool {
        (self.protects || self.qualifies) && !self.is_circumstance
    }

    /// This key, as one that selects protection and is off by default.
    #[must_use]
    pub const fn protecting(self) -> Self {
        Self { protects: true, ..self.or("none") }
    }

    /// A group of keys, of which the first selects protection and the others qualify it.
    pub const fn of_protection<const N: usize>(mut keys: [Self; N]) -> [Self; N] {
        let mut index = 1;
        while index < N {
            keys[index].qualifies = true;
            index += 1;
        }
        keys
    }

    /// An objection that points at this key.
    pub fn invalid(&self, problem: impl Into<String>, fix: impl Into<String>) -> Objection {
        Objection::Invalid { key: self.name, problem: problem.into(), fix: fix.into() }
    }

    /// Its values, in words.
    pub fn describe(&self) -> String {
        self.kind.describe() + &self.off.map(|word| format!(", or \"{word}\"")).unwrap_or_default()
    }

    /// Its fixed default, in its one spelling.
    pub fn default_value(&self) -> Option<Value> {
        Some(self.check(&self.default?.into()).expect("a key accepts its own default"))
    }

    /// Checks a value that is no cell's, and reads it.
    pub fn read<T: for<'v> FromValue<'v>>(&self, value: &Value) -> Result<T, Objection> {
        T::from_value(&self.check(value)?).ok_or_else(|| self.unusable())
    }

    pub(crate) fn unusable(&self) -> Objection {
        self.invalid(format!("`{}` has no usable value", self.name), self.help)
    }

    /// The one spelling of a value as a user typed it.
    pub fn check(&self, value: &Value) -> Result<Value, Objection> {
        // A float keeps its fraction here, so that the version 1.0 is not the number 1.
        let typed = match (value, self.kind) {
            (Value::Float(number), Kind::Choice(_)) => format!("{number:?}"),
            _ => value.to_string(),
        };
        let word = typed.trim().to_lowercase();
        let checked = match self.kind {
            _ if self.off == Some(&word) => Some(word.as_str().into()),
            Kind::Boolean => word.parse().ok().map(Value::Boolean),
            Kind::Identifier { max } => {
                let number = match (value, word.strip_prefix("0x")) {
                    (_, Some(hex)) => i64::from_str_radix(hex, 16).ok(),
                    (Value::Text(_), None) if word.len() > 1 => None,
                    _ => word.parse().ok(),
                };
                number.filter(|number| (0..=max).contains(number)).map(Value::Integer)
            }
            Kind::Integer(min, max) => {
                word.parse().ok().filter(|number| (min..=max).contains(number)).map(Value::Integer)
            }
            Kind::Number(min, max) => {
                word.parse().ok().filter(|number| (min..=max).contains(number)).map(Value::number)
            }
            Kind::Rate(min, max) => {
                let rate = word.trim_end_matches("/s").trim_end().parse().ok();
                rate.filter(|rate| (min..=max).contains(rate)).map(Value::number)
            }
            Kind::Fraction => {
                // Through the exponent, so that 0.7 % and 0.007 are the same number.
                let share =
                    word.strip_suffix('%').map(|number| format!("{}e-2", number.trim_end()));
                let share = share.as_ref().unwrap_or(&word).parse().ok();
                share.filter(|share| (0.0..=1.0).contains(share)).map(Value::number)
            }
            Kind::BitRate => BitRate::from_value(value).map(|rate| Value::Text(rate.to_string())),
            Kind::Time(min, max, named) => {
                let named = named.iter().find(|(name, _)| name.eq_ignore_ascii_case(&word));
                // Keyboards type the Greek letter as often as the micro sign.
                let time = named.map(|&(_, time)| time);
                let time = time.or_else(|| Nanos::from_value(&Value::Text(word.replace('μ', "u"))));
                time.filter(|time| (min..=max).contains(time)).map(Value::from)
            }
            Kind::Choice(words) => {
                let word = word.replace(['_', ' '], "-");
                let same = |known: &&&str| known.replace('_', "-").eq_ignore_ascii_case(&word);
                let aliased = |known: &&&str| self.alias.is_some_and(|alias| alias(known, &word));
                words
                    .iter()
                    .find(same)
                    .or_else(|| words.iter().find(aliased))
                    .map(|&word| word.into())
            }
            Kind::Text if matches!(value, Value::Integer(_)) => Some(word.as_str().into()),
            Kind::Text | Kind::File | Kind::LargeFile => {
                <&str>::from_value(value).map(|text| text.trim().into())
            }
        };
        checked.ok_or_else(|| {
            let mut fix = format!("`{}` takes {}", self.name, self.describe());
            if let Kind::Choice(words) = self.kind {
                fix = match nearest(&word, words.iter().copied()) {
                    Some(near) => format!("did you mean \"{near}\"? {fix}"),
                    None => format!("{fix}. {}", self.help),
                };
            }
            let quote = if matches!(value, Value::Text(_)) { "\"" } else { "" };
            self.invalid(
                format!("`{}` cannot be {quote}{}{quote}", self.name, typed.escape_debug()),
                fix,
            )
        })
    }
}

impl Kind {
    fn describe(&self) -> String {
        match *self {
            Self::Boolean => "true or false".into(),
            Self::Integer(min, max) => format!("a whole number from {min} to {max}"),
            Self::Identifier { max } => {
                format!("0 to {max} without quotes, or 0x0 to {max:#x} in hex")
            }
            Self::Number(min, max) => format!("a number from {min} to {max}"),
            Self::Rate(min, max) => format!("a number a second, from {min} to {max}"),
            Self::Fraction => "a share from 0 to 1, such as 0.01 or \"1%\"".into(),
            Self::BitRate => {
                let [min, max] =
                    [BitRate::RANGE.start(), BitRate::RANGE.end()].map(|end| BitRate(*end));
                format!("a rate in kbit, Mbit or Gbit a second, from \"{min}\" to \"{max}\"")
            }
            Self::Time(min, max, named) => {
                let names: String =
                    named.iter().map(|(name, time)| format!(", {name} ({time:#})")).collect();
                format!("a time in ns, us, ms, s, min or h, from \"{min:#}\" to \"{max:#}\"{names}")
            }
            Self::Choice(words) => words.join(", "),
            Self::Text => "text".into(),
            Self::File | Self::LargeFile => "a file's path".into(),
        }
    }
}

/// The candidate that `typed` is most likely a slip for.
pub fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates
        .into_iter()
        .map(|known| (strsim::jaro_winkler(typed, &known.to_lowercase()), known));
    let mut scored: Vec<_> = scored.filter(|(score, _)| *score > 0.8).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    // Between near equals, such as three tag lengths, a guess would be advice.
    let stands_out = scored.get(1).is_none_or(|second| scored[0].0 - second.0 > 0.025);
    scored.first().filter(|_| stands_out).map(|&(_, known)| known)
}

/// Reads a [`Kind::Choice`] as an enum whose `variants` are in the order of the choice's words.
pub fn variant<T: Copy>(key: &Key, variants: &[T], value: &Value) -> Option<T> {
    let Kind::Choice(words) = key.kind else { return None };
    let word = <&str>::from_value(value)?;
    variants.get(words.iter().position(|known| *known == word)?).copied()
}
