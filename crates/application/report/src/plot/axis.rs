use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use triptime_measure::Nanos;

/// An axis with marks of our choosing.
#[derive(Clone)]
pub(super) struct Axis {
    range: Range<f64>,
    is_logarithmic: bool,
    pub(super) marks: Vec<(f64, String)>,
}

impl Axis {
    pub(super) fn linear(range: Range<f64>, marks: Vec<(f64, String)>) -> Self {
        Self { range, is_logarithmic: false, marks }
    }

    /// Logarithmic, with a mark at each of `counts` that has room for one.
    pub(super) fn of_counts(counts: impl Iterator<Item = f64> + Clone) -> Self {
        let (lowest, highest) = extremes(counts.clone());
        let (step, mut marks) = ((highest / lowest).powf(0.07), Vec::from_iter(counts));
        marks.sort_by(f64::total_cmp);
        marks.dedup_by(|next, kept| *next < *kept * step);
        let marks = marks.into_iter().map(|count| (count, count.to_string())).collect();
        Self { range: lowest / step..highest * step, is_logarithmic: true, marks }
    }

    /// Logarithmic in nanoseconds, out to the next round time on either side.
    pub(super) fn of_times(times: impl Iterator<Item = f64>) -> Self {
        let (lowest, highest) = extremes(times.map(|time| time.max(1.0)));
        let digits: &[u64] = if highest / lowest > 100.0 { &[1] } else { &[1, 2, 5] };
        let round = (0..19)
            .flat_map(|power| digits.iter().map(move |digit| (digit * 10u64.pow(power)) as f64));
        let bottom = round.clone().rfind(|&mark| mark < lowest).unwrap_or(1.0);
        let top = round.clone().find(|&mark| mark > highest).unwrap_or(highest);
        let marks = round.filter(|mark| (bottom..=top).contains(mark));
        let marks = marks.map(|mark| (mark, format!("{:#}", Nanos(mark as u64)))).collect();
        Self { range: bottom..top, is_logarithmic: true, marks }
    }
}

fn extremes(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let pairs = values.map(|value| (value, value));
    pairs.reduce(|(low, high), (value, _)| (low.min(value), high.max(value))).unwrap_or((1.0, 1.0))
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        let place = |value: f64| if self.is_logarithmic { value.ln() } else { value };
        let Range { start, end } = self.range;
        RangedCoordf64::from(place(start)..place(end)).map(&place(value.clamp(start, end)), pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.marks.iter().map(|&(value, _)| value).collect()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        self.marks
            .iter()
            .find(|(mark, _)| mark == value)
            .map(|(_, name)| name.clone())
            .unwrap_or_default()
    }
}
