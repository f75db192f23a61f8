//! Plots with a line for each series.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use triptime_measure::{Histogram, Nanos, Percentile};

use super::axis::Axis;
use super::{Area, COLOURS, FONT, LINE, marker, sheet, text_width, write};

const SIZE: (i32, i32) = (570, 290);
/// Points for each tenfold step towards 100 %.
const POINTS_A_NINE: usize = 24;

type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;

/// A time and its interval, at a count such as a size.
pub(crate) struct Point {
    pub(crate) at: f64,
    pub(crate) time: f64,
    pub(crate) interval: [f64; 2],
}

/// Each histogram as far as its count supports, and then its maximum.
pub(crate) fn percentiles(
    title: &str,
    series: &[(String, Histogram)],
    deadline: Option<Nanos>,
) -> Result<String> {
    let curves: Vec<_> = series.iter().map(|(_, histogram)| curve(histogram)).collect();
    let worst = || series.iter().map(|(_, histogram)| histogram.max() as f64);
    let reach = curves.iter().flatten().map(|&(nines, _)| nines).fold(1.0, f64::max);
    let times = curves.iter().flatten().map(|&(_, time)| time);
    let times =
        Axis::of_times(times.chain(worst()).chain(deadline.map(|deadline| deadline.0 as f64)));

    // In nines of the percentile: 1 is 90 %, 2 is 99 %.
    let percent = |nines: f64| {
        format!("{:.*} %", (nines as usize).saturating_sub(2), 100.0 - 100.0 * 10f64.powf(-nines))
    };
    let marks = [2f64.log10()]
        .into_iter()
        .chain((1..=reach as u32).map(f64::from))
        .map(|nines| (nines, percent(nines)));
    let (last, end) = (reach * 1.14, reach * 1.24);
    let nines = Axis::linear(0.0..end, marks.chain([(last, "max".into())]).collect());
    frame(title, &names(series), [nines, times], |chart| {
        let area = chart.plotting_area().use_screen_coord();
        if let Some(deadline) = deadline {
            let ends = [0.0, end].map(|nines| (nines, deadline.0 as f64));
            chart.draw_series(DashedLineSeries::new(ends, 8, 5, BLACK.stroke_width(1)))?;
            let (left, height) = chart.backend_coord(&ends[0]);
            write(
                &area,
                &format!("deadline {deadline:#}"),
                (left + 6, height - 9),
                HPos::Left,
                &BLACK,
            )?;
        }
        for (index, (curve, worst)) in curves.iter().zip(worst()).enumerate() {
            chart.draw_series(LineSeries::new(curve.clone(), COLOURS[index].stroke_width(2)))?;
            // Staggered, so that curves which lie on each other still show their markers.
            let stride = (curve.len() / 3).max(7);
            for point in curve.iter().skip(1 + index * stride / 7).step_by(stride) {
                area.draw(&marker(index, chart.backend_coord(point)))?;
            }
            let (x, y) = chart.backend_coord(&(last, worst));
            area.draw(&marker(index, (x + (2 * index as i32 + 1 - series.len() as i32) * 4, y)))?;
        }
        Ok(())
    })
}

fn curve(histogram: &Histogram) -> Vec<(f64, f64)> {
    let reach = -(1.0 - Percentile::highest_supported(histogram.len())).log10();
    let steps =
        (0..).map(|step| step as f64 / POINTS_A_NINE as f64).take_while(|&nines| nines <= reach);
    steps
        .map(|nines| (nines, histogram.value_at_quantile(1.0 - 10f64.powf(-nines)) as f64))
        .collect()
}

/// Times against a count, both logarithmic.
pub(crate) fn trend(title: &str, series: &[(String, Vec<Point>)]) -> Result<String> {
    let points = || series.iter().flat_map(|(_, points)| points);
    let axes = [
        Axis::of_counts(points().map(|point| point.at)),
        Axis::of_times(points().flat_map(|point| point.interval)),
    ];
    frame(title, &names(series), axes, |chart| {
        for (index, (_, points)) in series.iter().enumerate() {
            chart.draw_series(LineSeries::new(
                points.iter().map(|point| (point.at, point.time)),
                COLOURS[index].stroke_width(2),
            ))?;
            for &Point { at, time, interval: [low, high] } in points {
                chart.draw_series([PathElement::new([(at, low), (at, high)], COLOURS[index])])?;
                chart
                    .plotting_area()
                    .use_screen_coord()
                    .draw(&marker(index, chart.backend_coord(&(at, time))))?;
            }
        }
        Ok(())
    })
}

/// Axes, with the key below them.
fn frame(
    title: &str,
    names: &[&str],
    [across, up]: [Axis; 2],
    draw: impl FnOnce(&mut Chart<'_, '_>) -> Result<()>,
) -> Result<String> {
    let column = 50 + names.iter().map(|name| text_width(name)).max().unwrap_or(0);
    let (width, columns) = (SIZE.0.max(column), (SIZE.0 / column).max(1) as usize);
    sheet(
        title,
        (width, SIZE.1 + LINE * names.len().div_ceil(columns) as i32 + 6),
        |area: &Area<'_>| {
            let (plot, key) = area.split_vertically(SIZE.1);
            let mut builder = ChartBuilder::on(&plot);
            builder.margin(10).x_label_area_size(22).y_label_area_size(52);
            let mut chart = builder.build_cartesian_2d(across, up)?;
            chart
                .configure_mesh()
                .label_style(FONT)
                .bold_line_style(BLACK.mix(0.08))
                .light_line_style(TRANSPARENT)
                .draw()?;
            for (index, name) in names.iter().enumerate() {
                let (x, y) = (
                    6 + column * (index % columns) as i32,
                    LINE / 2 + LINE * (index / columns) as i32,
                );
                key.draw(&PathElement::new([(x, y), (x + 26, y)], COLOURS[index].stroke_width(2)))?;
                key.draw(&marker(index, (x + 13, y)))?;
                write(&key, name, (x + 32, y), HPos::Left, &BLACK)?;
            }
            draw(&mut chart)
        },
    )
}

fn names<T>(series: &[(String, T)]) -> Vec<&str> {
    series.iter().map(|(name, _)| name.as_str()).collect()
}
