//! Plots, as SVG. Each holds its own title and key, so that it can be saved alone.
//!
//! A series is told by its marker as well as its colour, for print and for colour-blind readers.

mod axis;
mod curves;
mod history;
mod rows;
mod station;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

pub(crate) use self::curves::{Point, percentiles, trend};
pub(crate) use self::history::History;
pub(crate) use self::rows::{bars, intervals, shares};
pub(crate) use self::station::{matrix, timeline};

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

/// Each marker's corners: a square, triangles up and down, a diamond, triangles right and left, a cross.
const MARKERS: [&[(i32, i32)]; 7] = [
    &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
    &[(0, -6), (5, 4), (-5, 4)],
    &[(0, 6), (5, -4), (-5, -4)],
    &[(0, -6), (5, 0), (0, 6), (-5, 0)],
    &[(6, 0), (-4, 5), (-4, -5)],
    &[(-6, 0), (4, 5), (4, -5)],
    &[(-5, -5), (0, -2), (5, -5), (2, 0), (5, 5), (0, 2), (-5, 5), (-2, 0)],
];

/// The most series in one plot.
pub(crate) const MOST_SERIES: usize = COLOURS.len();

const FONT: (&str, i32) = ("sans-serif", 15);
/// In pixels: a line of text, and room for the title.
const LINE: i32 = 18;
const TITLE: i32 = 28;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// A sheet of this size under its title.
fn sheet(
    title: &str,
    (width, height): (i32, i32),
    draw: impl FnOnce(&Area<'_>) -> Result<()>,
) -> Result<String> {
    let mut svg = String::new();
    {
        let size = (width.max(text_width(title) * 11 / 10) as u32, (TITLE + height) as u32);
        let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        whole.fill(&WHITE)?;
        whole.draw_text(
            title,
            &("sans-serif", 16, FontStyle::Bold).into_text_style(&whole),
            (2, 6),
        )?;
        draw(&whole.margin(TITLE, 0, 0, 0))?;
        whole.present()?;
    }
    Ok(svg)
}

/// The reader's font is unknown, so this is generous, and more so for capitals.
fn text_width(text: &str) -> i32 {
    text.chars().map(|letter| if letter.is_uppercase() { 9 } else { 7 }).sum()
}

fn write(area: &Area<'_>, text: &str, at: (i32, i32), side: HPos, colour: &RGBColor) -> Result<()> {
    let style = FONT.into_text_style(area).pos(Pos::new(side, VPos::Center)).color(colour);
    Ok(area.draw(&Text::new(text, at, style))?)
}

fn marker(series: usize, (x, y): (i32, i32)) -> Polygon<(i32, i32)> {
    Polygon::new(
        Vec::from_iter(MARKERS[series].iter().map(|(right, down)| (x + right, y + down))),
        COLOURS[series].filled(),
    )
}
