//! One cell's soak over time: percentiles, a heat map and a timeline, over one axis.

use std::collections::BTreeSet;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use triptime_measure::Nanos;
use triptime_results::soak::{Calendar, Column, Coverage, HEAT_ROWS_A_DECADE};

use super::axis::Axis;
use super::{Area, COLOURS, LINE, marker, sheet, write};

const LEFT: i32 = 120;
const WIDTH: i32 = 960;
const CURVES: i32 = 170;
const HEAT: i32 = 120;
const SPACE: i32 = 22;
const SHADE: RGBColor = RGBColor(0xdd, 0xdd, 0xdd);

/// Round lengths of time, in seconds.
const STEPS: [u64; 16] =
    [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 10_800, 21_600, 86_400, 432_000, 2_592_000];

pub(crate) struct History<'a> {
    pub(crate) calendar: Calendar,
    pub(crate) columns: &'a [Column],
    pub(crate) coverage: &'a Coverage,
    pub(crate) deadline: Nanos,
}

impl History<'_> {
    pub(crate) fn draw(&self, title: &str) -> Result<String> {
        let lanes = self.lanes();
        let heights = [0, CURVES + SPACE, CURVES + HEAT + 2 * SPACE].map(|top| top + LINE);
        let bottom = heights[2] + LINE * lanes.len() as i32;
        sheet(title, (LEFT + WIDTH + 60, bottom + 2 * LINE), |area| {
            for (at, name) in self.marks() {
                area.draw(&PathElement::new(
                    [(self.x(at), LINE), (self.x(at), bottom)],
                    BLACK.mix(0.08),
                ))?;
                write(area, &name, (self.x(at), bottom + LINE * 2 / 3), HPos::Center, &BLACK)?;
            }
            for gap in &self.coverage.gaps {
                area.draw(&self.bar(
                    [gap.from_ns, gap.until_ns],
                    [LINE, heights[2] - SPACE],
                    SHADE.filled(),
                ))?;
            }
            let rows = self
                .columns
                .iter()
                .flat_map(|column| column.heat.keys())
                .flat_map(|&row| [row, row + 1].map(time_of));
            let times = Axis::of_times(rows.chain([self.deadline.0 as f64]));
            self.curves(area, &times, heights[0])?;
            self.heat(area, &times, heights[1])?;
            for (row, (name, spans)) in (0..).zip(lanes) {
                let y = heights[2] + LINE * row;
                write(area, &name, (LEFT - 8, y + LINE / 2), HPos::Right, &BLACK)?;
                area.draw(&PathElement::new(
                    [(LEFT, y + LINE / 2), (LEFT + WIDTH, y + LINE / 2)],
                    BLACK.mix(0.15),
                ))?;
                spans.into_iter().try_for_each(|span| {
                    area.draw(&self.bar(span, [y + 3, y + LINE - 3], COLOURS[1].filled()))
                })?;
            }
            Ok(())
        })
    }

    fn end(&self) -> Nanos {
        self.columns.last().map_or(self.calendar.duration_ns, |column| column.span[1]).max(Nanos(1))
    }

    fn x(&self, at: Nanos) -> i32 {
        LEFT + (at.0 as f64 / self.end().0 as f64 * f64::from(WIDTH)).round() as i32
    }

    /// At least a pixel wide, however short it was.
    fn bar(
        &self,
        [from, until]: [Nanos; 2],
        [top, bottom]: [i32; 2],
        style: ShapeStyle,
    ) -> Rectangle<(i32, i32)> {
        Rectangle::new([(self.x(from), top), (self.x(until).max(self.x(from) + 1), bottom)], style)
    }

    /// At round times of day, in UTC.
    fn marks(&self) -> Vec<(Nanos, String)> {
        let (start, seconds) = (self.calendar.start, self.end().0 / Nanos::seconds(1).0);
        let step = STEPS.into_iter().find(|step| seconds / step <= 9).unwrap_or(seconds);
        let shown = match step {
            ..60 => 11..19,
            60..10_800 => 11..16,
            10_800..86_400 => 5..16,
            _ => 0..10,
        };
        let times = (start.next_multiple_of(step)..=start + seconds)
            .step_by(step as usize)
            .map(|second| Nanos::seconds(second - start));
        times.map(|at| (at, self.calendar.stamp(at)[shown.clone()].replace('T', " "))).collect()
    }

    fn scale(
        &self,
        area: &Area<'_>,
        times: &Axis,
        [top, height]: [i32; 2],
    ) -> Result<impl Fn(f64) -> i32> {
        let (axis, every) = (times.clone(), times.marks.len().div_ceil((height / LINE) as usize));
        let y = move |nanos: f64| axis.map(&nanos, (top + height, top));
        for (time, name) in times.marks.iter().step_by(every) {
            area.draw(&PathElement::new(
                [(LEFT, y(*time)), (LEFT + WIDTH, y(*time))],
                BLACK.mix(0.08),
            ))?;
            write(area, name, (LEFT - 8, y(*time)), HPos::Right, &BLACK)?;
        }
        let deadline = y(self.deadline.0 as f64);
        area.draw(&plotters::element::DashedPathElement::new(
            [(LEFT, deadline), (LEFT + WIDTH, deadline)],
            8,
            5,
            BLACK,
        ))?;
        write(area, "deadline", (LEFT + WIDTH + 4, deadline), HPos::Left, &BLACK)?;
        Ok(y)
    }

    fn curves(&self, area: &Area<'_>, times: &Axis, top: i32) -> Result<()> {
        let y = self.scale(area, times, [top, CURVES])?;
        for (index, (name, series)) in [("p50", 0), ("p99", 1), ("max", 6)].into_iter().enumerate()
        {
            let point = |column: &Column| {
                Some((
                    self.x(column.span[0]).midpoint(self.x(column.span[1])),
                    y(column.figures[index]?.0 as f64),
                ))
            };
            let points = Vec::from_iter(self.columns.iter().map(point));
            // A line does not cross a gap. Maxima have no line, since each is one message.
            for run in points.split(Option::is_none).filter(|run| !run.is_empty()) {
                let run = Vec::from_iter(run.iter().flatten().copied());
                if index == 2 || run.len() == 1 {
                    run.iter().try_for_each(|&at| {
                        area.draw(&Circle::new(at, 2, COLOURS[series].filled()))
                    })?;
                } else {
                    area.draw(&marker(series, run[0]))?;
                    area.draw(&PathElement::new(run, COLOURS[series].stroke_width(2)))?;
                }
            }
            let at = (LEFT + 8 + 70 * index as i32, LINE / 3);
            match index {
                2 => area.draw(&Circle::new(at, 2, COLOURS[series].filled()))?,
                _ => area.draw(&marker(series, at))?,
            }
            write(area, name, (at.0 + 10, at.1), HPos::Left, &BLACK)?;
        }
        write(
            area,
            "since due; grey is a gap; times are UTC",
            (LEFT + WIDTH, LINE / 3),
            HPos::Right,
            &BLACK,
        )
    }

    /// Neighbours of one shade are drawn as one, which keeps a page with many cells small.
    fn heat(&self, area: &Area<'_>, times: &Axis, top: i32) -> Result<()> {
        const SHADES: [RGBColor; 5] = [
            RGBColor(0x08, 0x30, 0x6b),
            RGBColor(0x21, 0x71, 0xb5),
            RGBColor(0x6b, 0xae, 0xd6),
            RGBColor(0xa6, 0xcd, 0xe4),
            RGBColor(0xcf, 0xe1, 0xf2),
        ];
        let y = self.scale(area, times, [top, HEAT])?;
        let shade = |column: &Column, row: u32| {
            let all: u64 = column.heat.values().sum();
            column
                .heat
                .get(&row)
                .map(|&count| ((all as f64 / count as f64).log10() as usize).min(SHADES.len() - 1))
        };
        for row in
            BTreeSet::from_iter(self.columns.iter().flat_map(|column| column.heat.keys().copied()))
        {
            for run in self.columns.chunk_by(|one, next| shade(one, row) == shade(next, row)) {
                if let Some(shade) = shade(&run[0], row) {
                    let span = [run[0].span[0], run[run.len() - 1].span[1]];
                    area.draw(&self.bar(
                        span,
                        [y(time_of(row + 1)), y(time_of(row))],
                        SHADES[shade].filled(),
                    ))?;
                }
            }
        }
        let key = "share of the messages: darkest over 10 %, and each paler shade a tenth of that";
        write(area, key, (LEFT + WIDTH, top - LINE / 2), HPos::Right, &BLACK)
    }

    /// Each thing that happened at all, and when.
    fn lanes(&self) -> Vec<(String, Vec<[Nanos; 2]>)> {
        let during = |has: &dyn Fn(&Column) -> bool| {
            let runs =
                self.columns.chunk_by(|one, next| has(one) == has(next)).filter(|run| has(&run[0]));
            Vec::from_iter(runs.map(|run| [run[0].span[0], run[run.len() - 1].span[1]]))
        };
        let mut lanes = vec![
            ("missed".into(), during(&|column| column.missed > 0)),
            (
                "gap".into(),
                self.coverage.gaps.iter().map(|gap| [gap.from_ns, gap.until_ns]).collect(),
            ),
            ("clock suspect".into(), self.coverage.clock_suspect.clone()),
        ];
        lanes.extend(self.coverage.events.keys().map(|event| {
            (event.name().replace('_', " "), during(&|column| column.events.contains(event)))
        }));
        lanes.retain(|(_, spans)| !spans.is_empty());
        lanes
    }
}

/// The lower edge of a row of the heat map, in nanoseconds.
fn time_of(row: u32) -> f64 {
    10f64.powf(f64::from(row) / HEAT_ROWS_A_DECADE)
}
