//! Percentile plots, as SVG.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use triptime_measure::{Histogram, Nanos, Percentile};

/// Okabe and Ito's colours, which colour-blind readers can tell apart; their yellow is too pale.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0x00, 0x00, 0x00),
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0xd5, 0x5e, 0x00),
];

/// The most curves in one plot.
pub(crate) const MOST_CURVES: usize = COLOURS.len();

/// Points for each tenfold step towards 100 %.
const POINTS_A_NINE: f64 = 24.0;

/// The colour of curve `index`, for CSS.
pub(crate) fn colour(index: usize) -> String {
    let RGBColor(red, green, blue) = COLOURS[index];
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// A linear axis with marks of our choosing. Both axes are given logarithms.
struct Axis {
    range: Range<f64>,
    marks: Vec<f64>,
}

impl Axis {
    /// In nines of the percentile: 1 is 90 %, 2 is 99 %.
    fn of_percentiles(reach: f64) -> Self {
        let whole = (1..=reach as u32).map(f64::from);
        Self { range: 0.0..reach, marks: [2f64.log10()].into_iter().chain(whole).collect() }
    }

    /// In powers of ten of a nanosecond, out to the next round time on either side.
    fn of_times(lowest: f64, highest: f64) -> Self {
        let digits: &[f64] = if highest - lowest > 2.5 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let round =
            (0..19).flat_map(|power| digits.iter().map(move |it| it.log10() + f64::from(power)));
        let bottom = round.clone().rfind(|&mark| mark < lowest).unwrap_or(0.0);
        let top = round.clone().find(|&mark| mark > highest).unwrap_or(highest);
        Self {
            range: bottom..top,
            marks: round.filter(|mark| (bottom..=top).contains(mark)).collect(),
        }
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, pixels: (i32, i32)) -> i32 {
        RangedCoordf64::from(self.range()).map(value, pixels)
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.marks.clone()
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

fn height(nanos: u64) -> f64 {
    (nanos.max(1) as f64).log10()
}

/// It goes only as far as the count supports.
fn curve(histogram: &Histogram) -> Vec<(f64, f64)> {
    let reach = -(1.0 - Percentile::highest_supported(histogram.len())).log10();
    let steps =
        (0..).map(|step| f64::from(step) / POINTS_A_NINE).take_while(|&nines| nines <= reach);
    steps
        .map(|nines| (nines, height(histogram.value_at_quantile(1.0 - 10f64.powf(-nines)))))
        .collect()
}

/// The plot holds figures only. Users' words stay in the page, which escapes them.
pub(crate) fn percentiles(histograms: &[Histogram], deadline: Option<Nanos>) -> Result<String> {
    let curves: Vec<_> = histograms.iter().map(curve).collect();
    let deadline = deadline.map(|deadline| height(deadline.0));
    let worst: Vec<_> = histograms.iter().map(|histogram| height(histogram.max())).collect();
    let heights =
        || curves.iter().flatten().map(|&(_, height)| height).chain(deadline).chain(worst.clone());
    let times = Axis::of_times(heights().fold(f64::MAX, f64::min), heights().fold(0.0, f64::max));
    let reach = curves.iter().flatten().map(|&(nines, _)| nines).fold(1.0, f64::max);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (570, 320)).into_drawing_area();
    let mut frame = ChartBuilder::on(&area);
    frame.margin(12).margin_right(28).x_label_area_size(24).y_label_area_size(56);
    let mut chart = frame.build_cartesian_2d(Axis::of_percentiles(reach), times)?;
    let percent = |nines: &f64| {
        let decimals = (*nines as usize).saturating_sub(2);
        format!("{:.decimals$} %", 100.0 - 100.0 * 10f64.powf(-nines))
    };
    chart
        .configure_mesh()
        .label_style(("sans-serif", 16))
        .bold_line_style(BLACK.mix(0.06))
        .x_label_formatter(&percent)
        .y_label_formatter(&|height| format!("{:#}", Nanos(10f64.powf(*height).round() as u64)))
        .draw()?;
    if let Some(deadline) = deadline {
        let ends = [(0.0, deadline), (reach, deadline)];
        chart.draw_series(DashedLineSeries::new(ends, 8, 5, RED.stroke_width(2)))?;
    }
    for (curve, colour) in curves.into_iter().zip(COLOURS) {
        chart.draw_series(LineSeries::new(curve, colour.stroke_width(2)))?;
    }
    // A curve ends before its rarest samples, and one of those may be the miss.
    chart.draw_series(
        worst
            .iter()
            .zip(COLOURS)
            .map(|(&height, colour)| Circle::new((reach, height), 4, colour.filled())),
    )?;
    area.present()?;
    drop(chart);
    drop(area);
    Ok(svg)
}
