//! Plots with a row for each cell: its name, a picture, and its figure.

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use triptime_measure::Nanos;
use triptime_results::Comparison;

use super::axis::Axis;
use super::{Area, COLOURS, LINE, sheet, text_width, write};
use crate::words;

const PICTURE: i32 = 460;
const ROW: i32 = 22;
const GAP: i32 = 24;

/// Dark and pale in turn, so that neighbours differ in grey too. Each has the colour of its text.
const FILLS: [(RGBColor, RGBColor); 4] = [
    (COLOURS[1], WHITE),
    (COLOURS[2], BLACK),
    (RGBColor(0x00, 0x6b, 0x4e), WHITE),
    (COLOURS[5], BLACK),
];
const REST: (RGBColor, RGBColor) = (RGBColor(0xe2, 0xe2, 0xe2), BLACK);

/// Overheads on a logarithmic axis, which has no place for one that is unresolved or negative.
pub(crate) fn intervals(title: &str, rows: &[(String, &Comparison)]) -> Result<String> {
    let is_drawn = |cost: &Comparison| cost.resolved && cost.p50_ns > 0;
    let drawn = rows.iter().filter(|(_, cost)| is_drawn(cost));
    let axis = Axis::of_times(drawn.flat_map(|(_, cost)| cost.ci95_ns.map(|bound| bound as f64)));
    let words = rows.iter().map(|(name, cost)| (name.as_str(), words::overhead(cost))).collect();
    frame(title, words, |area| {
        let (place, bottom) =
            (|nanos: f64| axis.map(&nanos, (0, PICTURE)), ROW * rows.len() as i32);
        for (mark, name) in
            axis.marks.iter().filter(|_| rows.iter().any(|(_, cost)| is_drawn(cost)))
        {
            area.draw(&PathElement::new(
                [(place(*mark), 0), (place(*mark), bottom)],
                BLACK.mix(0.15),
            ))?;
            write(area, name, (place(*mark), bottom + LINE * 2 / 3), HPos::Center, &BLACK)?;
        }
        for (row, (_, cost)) in (0..).zip(rows).filter(|(_, (_, cost))| is_drawn(cost)) {
            let ([low, high], y) =
                (cost.ci95_ns.map(|bound| place(bound as f64)), ROW * row + ROW / 2);
            let whisker =
                [(low, y - 5), (low, y + 5), (low, y), (high, y), (high, y - 5), (high, y + 5)];
            area.draw(&PathElement::new([(0, y), (PICTURE, y)], BLACK.mix(0.06)))?;
            area.draw(&PathElement::new(whisker, BLACK))?;
            area.draw(&Circle::new((place(cost.p50_ns as f64), y), 3, COLOURS[1].filled()))?;
        }
        Ok(())
    })
}

/// Each row's whole time, divided among `stages` and what they leave.
pub(crate) fn shares(
    title: &str,
    stages: &[&str],
    rows: &[(String, Vec<Nanos>, Nanos)],
) -> Result<String> {
    let fills = || FILLS.into_iter().cycle().take(stages.len()).chain([REST]);
    let words = rows.iter().map(|(name, _, whole)| (name.as_str(), whole.to_string())).collect();
    frame(title, words, |area| {
        for (row, (_, parts, whole)) in (0..).zip(rows) {
            let staged = Nanos(parts.iter().map(|part| part.0).sum());
            let (scale, mut so_far) =
                (f64::from(PICTURE) / staged.max(*whole).0.max(1) as f64, 0.0);
            for (part, (fill, ink)) in
                parts.iter().copied().chain([whole.saturating_sub(staged)]).zip(fills())
            {
                let [left, right] =
                    [so_far, so_far + part.0 as f64].map(|time| (time * scale).round() as i32);
                so_far += part.0 as f64;
                if right > left {
                    area.draw(&Rectangle::new(
                        [(left, ROW * row + 2), (right, ROW * (row + 1) - 2)],
                        fill.filled(),
                    ))?;
                }
                if right - left > text_width(&part.to_string()) {
                    write(
                        area,
                        &part.to_string(),
                        (left.midpoint(right), ROW * row + ROW / 2),
                        HPos::Center,
                        &ink,
                    )?;
                }
            }
        }
        let (mut x, y) = (0, ROW * rows.len() as i32 + LINE * 2 / 3);
        for (name, (fill, _)) in stages.iter().chain(&["the rest"]).zip(fills()) {
            area.draw(&Rectangle::new([(x, y - 5), (x + 10, y + 5)], fill.filled()))?;
            write(area, name, (x + 14, y), HPos::Left, &BLACK)?;
            x += 26 + text_width(name);
        }
        Ok(())
    })
}

/// A bar for each row's count, on a linear scale from zero.
pub(crate) fn bars(title: &str, rows: &[(String, f64)]) -> Result<String> {
    let most = rows.iter().map(|&(_, count)| count).fold(1.0, f64::max);
    let words = rows.iter().map(|(name, count)| (name.as_str(), count.to_string())).collect();
    frame(title, words, |area| {
        for (row, (_, count)) in (0..).zip(rows) {
            let length = (count / most * f64::from(PICTURE)).round() as i32;
            area.draw(&Rectangle::new(
                [(0, ROW * row + 2), (length, ROW * (row + 1) - 2)],
                COLOURS[1].filled(),
            ))?;
        }
        Ok(())
    })
}

/// `draw` gets the pictures' column, with a line to spare below it.
fn frame(
    title: &str,
    rows: Vec<(&str, String)>,
    draw: impl FnOnce(&Area<'_>) -> Result<()>,
) -> Result<String> {
    let left = GAP + rows.iter().map(|(name, _)| text_width(name)).max().unwrap_or(0);
    let right = GAP + rows.iter().map(|(_, figure)| text_width(figure)).max().unwrap_or(0);
    sheet(title, (left + PICTURE + right, ROW * rows.len() as i32 + LINE * 3 / 2), |area| {
        for (row, (name, figure)) in (0..).zip(rows) {
            let y = ROW * row + ROW / 2;
            write(area, name, (left - GAP / 2, y), HPos::Right, &BLACK)?;
            write(area, &figure, (left + PICTURE + GAP / 2, y), HPos::Left, &BLACK)?;
        }
        draw(&area.margin(0, 0, left, 0))
    })
}
