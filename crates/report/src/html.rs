//! `report.html`: one file that needs no network and runs no script.

use anyhow::Result;
use askama::Template;
use triptime_results::{Cell, Folder, Run};

use crate::plot::{self, MOST_CURVES};
use crate::tables::Table;
use crate::view::TestView;
use crate::words;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    run: &'a Run,
    scope: Vec<String>,
    legend: &'a [&'a str],
    sections: Vec<Section<'a>>,
    instrument: Vec<(String, String)>,
}

struct Section<'a> {
    view: TestView<'a>,
    figures: Vec<Figure>,
    further: Vec<(Table, Vec<String>)>,
    /// Each cell's label, and its keys and evidence as JSON.
    evidence: Vec<(String, String)>,
}

/// Up to [`MOST_CURVES`] cells.
struct Figure {
    latency: String,
    since_due: String,
    /// Each curve's colour and label.
    key: Vec<(String, String)>,
}

/// Writes `report.html` into the run's folder.
pub fn write_html(folder: &Folder, run: &Run) -> Result<()> {
    let sections =
        TestView::all(run).into_iter().map(|view| section(folder, view)).collect::<Result<_>>()?;
    let page = Page {
        run,
        scope: words::scope(run),
        legend: &words::LEGEND,
        sections,
        instrument: instrument(run),
    };
    folder.replace("report.html", &page.render()?)
}

fn section<'a>(folder: &Folder, view: TestView<'a>) -> Result<Section<'a>> {
    let measured: Vec<_> = view.measured().collect();
    // Evenly, so that the last plot is not left with one curve.
    let each = measured.len().div_ceil(measured.len().div_ceil(MOST_CURVES).max(1)).max(1);
    let figures =
        measured.chunks(each).map(|cells| figure(folder, &view, cells)).collect::<Result<_>>()?;
    let further = view.further_tables();
    let evidence = view.cells.iter().map(|cell| {
        (
            view.label(cell),
            format!(
                "{:#}",
                serde_json::json!({ "params": cell.params, "evidence": cell.evidence })
            ),
        )
    });
    Ok(Section { evidence: evidence.collect(), view, figures, further })
}

fn figure(folder: &Folder, view: &TestView<'_>, cells: &[&Cell]) -> Result<Figure> {
    let read = |log: fn(&Cell) -> Option<&str>| -> Result<Vec<_>> {
        cells.iter().map(|cell| folder.read_log(log(cell).unwrap_or_default())).collect()
    };
    let deadline = cells.iter().filter_map(|cell| Some(cell.verdict.as_ref()?.deadline_ns)).min();
    Ok(Figure {
        latency: plot::percentiles(&read(|cell| cell.hlog.as_deref())?, None)?,
        since_due: plot::percentiles(&read(|cell| cell.since_due_hlog.as_deref())?, deadline)?,
        key: cells
            .iter()
            .enumerate()
            .map(|(index, cell)| (plot::colour(index), view.label(cell)))
            .collect(),
    })
}

fn instrument(run: &Run) -> Vec<(String, String)> {
    let host = &run.host;
    let known = [
        ("Processor", Some(format!("{}, {} cores", host.cpu, host.cores))),
        ("Kernel", host.kernel.clone()),
        ("Clock source", host.clock_source.clone()),
        ("Frequency governor", host.governor.clone()),
        ("Run", Some(format!("{}, {:.0} s, seed {}", run.started, run.seconds, run.seed))),
        ("triptime", Some(run.triptime.clone())),
    ];
    let known = known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    known.chain(host.libraries.clone()).collect()
}
