//! `report.html`: one file that needs no network, and reads the same without its script.

use std::collections::HashMap;

use anyhow::Result;
use askama::Template;
use triptime_results::soak::Column;
use triptime_results::{Cell, Folder, Host, Run};

use crate::advice::Advice;
use crate::figures::Figure;
use crate::grid::{Entry, Table};
use crate::overview::{Margin, Overview};
use crate::station::{StationView, path_table};
use crate::terminal::Detail;
use crate::view::TestView;
use crate::words;

/// So many of a prediction's paths are listed, and the paths of so many predictions.
const MOST_PATHS: usize = 500;
const MOST_STATIONS_DRAWN: usize = 6;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    run: &'a Run,
    scope: Vec<String>,
    overview: Overview,
    legend: Vec<String>,
    has_measured: bool,
    sections: Vec<Section<'a>>,
    instrument: Table,
}

struct Section<'a> {
    view: TestView<'a>,
    advice: Advice,
    /// What is shown of a station's predictions, before anything that was measured.
    predicted: Vec<Part>,
    parts: Vec<Part>,
    main_table: Table,
}

/// What stands under one heading.
#[derive(Default)]
struct Part {
    title: &'static str,
    figures: Vec<Figure>,
    /// Whether those go two by two.
    is_paired: bool,
    table: Table,
    lines: Vec<String>,
    /// Each cell's id, its label, and its keys and evidence as JSON.
    listings: Vec<[String; 3]>,
}

/// Writes `report.html` into the run's folder. A soak has `columns` for each of its cells.
pub fn write_html(folder: &Folder, run: &Run, columns: &[Vec<Column>]) -> Result<()> {
    let columns =
        run.cells.iter().zip(columns).map(|(cell, own)| (cell.id.as_str(), &own[..])).collect();
    let views = TestView::all(run);
    let overview = Overview::new(run, &views);
    let legend = words::distinct(views.iter().flat_map(TestView::legend).map(Into::into));
    let sections = views.into_iter().map(|view| section(folder, view, &columns));
    let page = Page {
        run,
        scope: words::scope(run),
        overview,
        legend,
        has_measured: words::has_measured(run),
        sections: sections.collect::<Result<_>>()?,
        instrument: instrument(run),
    };
    folder.replace("report.html", &page.render()?)
}

fn section<'a>(
    folder: &Folder,
    view: TestView<'a>,
    columns: &HashMap<&str, &[Column]>,
) -> Result<Section<'a>> {
    let part = |title, figures, table| Part { title, figures, table, ..Part::default() };
    let noted = |title, (table, lines)| Part { title, table, lines, ..Part::default() };
    let listing = |cell: &&Cell| {
        let all = serde_json::json!({ "params": cell.params, "evidence": cell.evidence });
        [cell.id.clone(), view.label(cell), format!("{all:#}")]
    };
    let mut parts = vec![
        Part {
            figures: view.history_figures(columns)?,
            ..noted("Over time", view.coverage_table())
        },
        Part { figures: view.limit_figures()?, ..noted("Limits", view.limit_table()) },
        noted("What the faults cost", view.fault_table()),
        noted("Gaps", view.gap_table()),
        part("The slowest messages", Vec::new(), view.worst_table()),
        noted("Against the requirements", view.assessment_table()),
        Part {
            is_paired: true,
            ..part("Percentiles", view.percentile_figures(folder)?, view.percentile_table())
        },
        noted("Over the repetitions", view.repetition_table()),
        part("What security adds", view.overhead_figures()?, Table::default()),
        part("Where the time went", view.stage_figures()?, view.stage_table()),
        part("Cost against size and key length", view.trend_figures()?, Table::default()),
        part("What became of each message", Vec::new(), view.ledger_table()),
        Part {
            listings: view.cells.iter().map(listing).collect(),
            ..part("How security was shown to be on", Vec::new(), view.evidence_table())
        },
        noted("Published figures", view.published_table()),
    ];
    parts.retain(|part| {
        !(part.figures.is_empty() && part.table.rows.is_empty() && part.listings.is_empty())
    });
    let predicted = view.station.as_ref().map(predicted_parts).transpose()?.unwrap_or_default();
    Ok(Section {
        advice: view.advice(),
        main_table: view.main_table(Detail::Full),
        predicted,
        parts,
        view,
    })
}

fn predicted_parts(view: &StationView<'_>) -> Result<Vec<Part>> {
    let mut parts =
        vec![Part { title: "The profiles", table: view.profile_table(), ..Part::default() }];
    let (table, lines) = view.comparison_table();
    if !lines.is_empty() {
        parts.push(Part { title: "Prediction and measurement", table, lines, ..Part::default() });
    }
    for station in view.answered().into_iter().take(MOST_STATIONS_DRAWN) {
        let (table, lines) = path_table(station, MOST_PATHS);
        parts.push(Part {
            title: "The burst and the paths",
            figures: view.figures(station)?,
            table,
            lines,
            ..Part::default()
        });
    }
    Ok(parts)
}

fn has_predictions(run: &Run) -> bool {
    run.tests.iter().any(|test| !test.predictions.is_empty())
}

/// What the filter finds a cell by.
fn keywords(view: &TestView<'_>, cell: &Cell) -> String {
    let values =
        view.test.keys.iter().filter_map(|key| Some(format!("{key}={}", cell.params.0.get(key)?)));
    let others = [cell.test.clone(), words::verdict(cell)]
        .into_iter()
        .chain(cell.weak.as_ref().map(|_| "weak".into()))
        .chain(cell.processors.first().map(|_| "emulated".into()));
    Vec::from_iter(values.chain(others)).join(" ").to_lowercase()
}

fn instrument(run: &Run) -> Table {
    let describe = |name: &str, host: &Host| {
        let adapters = Vec::from_iter(
            host.adapters.iter().map(|(interface, driver)| format!("{interface} ({driver})")),
        );
        let known = [
            ("Processor", Some(format!("{}, {} cores", host.cpu, host.cores))),
            ("Kernel", host.kernel.clone()),
            ("Clock source", host.clock_source.clone()),
            ("Frequency governor", host.governor.clone()),
            ("Real-time policy", host.real_time_policy.clone()),
            ("Interfaces", Some(adapters.join(", ")).filter(|text| !text.is_empty())),
        ];
        let known = known.into_iter().filter_map(|(what, value)| Some((what.to_owned(), value?)));
        Vec::from_iter(
            known
                .chain(host.libraries.clone())
                .map(|(what, value)| (format!("{name}{what}"), value)),
        )
    };
    let mut rows = vec![
        ("Run".into(), format!("{}, {:.0} s, seed {}", run.started, run.seconds, run.seed)),
        ("triptime".into(), run.triptime.clone()),
    ];
    rows.extend(describe(if run.hosts.is_empty() { "" } else { "Runner: " }, &run.host));
    rows.extend(run.hosts.iter().flat_map(|(name, host)| describe(&format!("{name}: "), host)));
    Table::new(
        ["fact", "value"],
        rows.into_iter().map(|(fact, value)| vec![Entry::text(fact), Entry::text(value)]).collect(),
    )
}
