//! A station's burst as a timeline, and its paths as a matrix.

use std::collections::BTreeMap;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use triptime_measure::Nanos;
use triptime_results::{Lane, Occupant};

use super::{Area, COLOURS, LINE, sheet, text_width, write};

const TIMELINE: i32 = 760;
const LANE: i32 = 28;
const GAP: i32 = 14;
const OCCUPANTS: [(Occupant, &str, RGBColor); 3] = [
    (Occupant::Trip, "this trip", COLOURS[6]),
    (Occupant::Goose, "other GOOSE", COLOURS[1]),
    (Occupant::Samples, "Sampled Values", RGBColor(0xbb, 0xbb, 0xbb)),
];
/// With more IEDs on a side than this, a matrix shows those with the slowest paths.
const MOST_NAMES: usize = 64;
const SQUARE: i32 = 15;
/// Each shade with the share of the deadline up to which it is used. The last is for a miss.
const SHADES: [(f64, &str, RGBColor); 5] = [
    (0.25, "up to 25 % of the deadline", RGBColor(0xc6, 0xdb, 0xef)),
    (0.5, "50 %", RGBColor(0x6b, 0xae, 0xd6)),
    (0.75, "75 %", RGBColor(0x21, 0x71, 0xb5)),
    (1.0, "100 %", RGBColor(0x08, 0x30, 0x6b)),
    (f64::INFINITY, "missed", COLOURS[6]),
];

/// A lane for each processor and port on a trip's way. A line shows for how long the trip waits there.
pub(crate) fn timeline(title: &str, lanes: &[Lane]) -> Result<String> {
    let ends = lanes.iter().flat_map(|lane| &lane.turns).map(|&(_, _, until)| until);
    let end = ends.max().unwrap_or_default().max(Nanos(1));
    let left = GAP + lanes.iter().map(|lane| text_width(&lane.name)).max().unwrap_or(0);
    let place =
        |time: Nanos| left + (time.0 as f64 / end.0 as f64 * f64::from(TIMELINE)).round() as i32;
    let bottom = LANE * lanes.len() as i32;
    sheet(title, (left + TIMELINE + 3 * GAP, bottom + 3 * LINE), |area| {
        for quarter in 0..=4 {
            let time = Nanos(end.0 * quarter / 4);
            area.draw(&PathElement::new(
                [(place(time), 0), (place(time), bottom)],
                BLACK.mix(0.15),
            ))?;
            let label = if quarter == 0 { "the event".into() } else { time.to_string() };
            write(area, &label, (place(time), bottom + LINE * 2 / 3), HPos::Center, &BLACK)?;
        }
        for (row, lane) in (0..).zip(lanes) {
            let middle = LANE * row + LANE / 2;
            write(area, &lane.name, (left - GAP / 2, middle), HPos::Right, &BLACK)?;
            for (kind, _, colour) in OCCUPANTS.into_iter().rev() {
                for &(_, from, until) in lane.turns.iter().filter(|turn| turn.0 == kind) {
                    // A pixel is left between two frames, and the trip is never too thin to see.
                    let (least_width, reach) =
                        if kind == Occupant::Trip { (3, 11) } else { (1, 7) };
                    let right = (place(until) - 1).max(place(from) + least_width);
                    area.draw(&Rectangle::new(
                        [(place(from), middle - reach), (right, middle + reach)],
                        colour.filled(),
                    ))?;
                    if kind == Occupant::Trip {
                        let wait =
                            [(place(lane.arrival_ns), middle + 10), (place(from), middle + 10)];
                        area.draw(&PathElement::new(wait, colour.stroke_width(2)))?;
                    }
                }
            }
        }
        let after = key(
            area,
            (left, bottom + 2 * LINE),
            OCCUPANTS.map(|(_, name, colour)| (name, colour)),
        )?;
        write(
            area,
            "A line shows where this trip waits.",
            (after, bottom + 2 * LINE),
            HPos::Left,
            &BLACK,
        )
    })
}

/// A row for each publisher and a column for each subscriber. Each of `paths` is those two, and its
/// share of the deadline. A square shows the slowest path between its two IEDs.
pub(crate) fn matrix(title: &str, paths: &[(&str, &str, f64)]) -> Result<String> {
    let [rows, columns] = [
        slowest_names(paths.iter().map(|&(publisher, _, share)| (publisher, share))),
        slowest_names(paths.iter().map(|&(_, subscriber, share)| (subscriber, share))),
    ];
    let mut squares = BTreeMap::<(i32, i32), f64>::new();
    for &(publisher, subscriber, share) in paths {
        if let (Ok(row), Ok(column)) =
            (rows.binary_search(&publisher), columns.binary_search(&subscriber))
        {
            let slowest = squares.entry((row as i32, column as i32)).or_default();
            *slowest = slowest.max(share);
        }
    }
    let [left, top] = [&rows, &columns]
        .map(|names| GAP + names.iter().map(|name| text_width(name)).max().unwrap_or(0));
    let (right, bottom) = (left + SQUARE * columns.len() as i32, top + SQUARE * rows.len() as i32);
    let is_whole = paths.iter().all(|(publisher, subscriber, _)| {
        rows.binary_search(publisher).is_ok() && columns.binary_search(subscriber).is_ok()
    });
    let title = if is_whole {
        title.into()
    } else {
        format!("{title}, for the IEDs with the slowest paths")
    };
    sheet(&title, (right.max(600) + GAP, bottom + 2 * LINE), |area| {
        for (row, name) in (0..).zip(&rows) {
            let y = top + SQUARE * row + SQUARE / 2;
            area.draw(&PathElement::new([(left, y), (right, y)], BLACK.mix(0.08)))?;
            write(area, name, (left - 4, y), HPos::Right, &BLACK)?;
        }
        let upright = super::FONT
            .into_font()
            .transform(FontTransform::Rotate270)
            .into_text_style(area)
            .pos(Pos::new(HPos::Left, VPos::Center));
        for (column, name) in (0..).zip(&columns) {
            let x = left + SQUARE * column + SQUARE / 2;
            area.draw(&PathElement::new([(x, top), (x, bottom)], BLACK.mix(0.08)))?;
            area.draw(&Text::new(*name, (x, top - 4), &upright))?;
        }
        for ((row, column), share) in squares {
            let (x, y) = (left + SQUARE * column, top + SQUARE * row);
            let colour =
                SHADES.iter().find(|shade| share <= shade.0).map_or(BLACK, |shade| shade.2);
            area.draw(&Rectangle::new(
                [(x + 1, y + 1), (x + SQUARE - 1, y + SQUARE - 1)],
                colour.filled(),
            ))?;
        }
        key(area, (2, bottom + LINE), SHADES.map(|(_, name, colour)| (name, colour))).map(drop)
    })
}

/// The names with the greatest shares, in the order of the alphabet.
fn slowest_names<'a>(shares: impl Iterator<Item = (&'a str, f64)>) -> Vec<&'a str> {
    let mut slowest = BTreeMap::<&str, f64>::new();
    for (name, share) in shares {
        let own = slowest.entry(name).or_default();
        *own = own.max(share);
    }
    let mut ranked = Vec::from_iter(slowest);
    ranked.sort_by(|one, other| other.1.total_cmp(&one.1));
    let mut names = Vec::from_iter(ranked.into_iter().take(MOST_NAMES).map(|(name, _)| name));
    names.sort_unstable();
    names
}

/// Names each colour in one line. Returns where that line ends.
fn key<const N: usize>(
    area: &Area<'_>,
    (mut x, y): (i32, i32),
    colours: [(&str, RGBColor); N],
) -> Result<i32> {
    for (name, colour) in colours {
        area.draw(&Rectangle::new([(x, y - 5), (x + 10, y + 5)], colour.filled()))?;
        write(area, name, (x + 14, y), HPos::Left, &BLACK)?;
        x += 26 + text_width(name);
    }
    Ok(x)
}
