//! `junit.xml`: a suite for each test, and a case for each cell.

use anyhow::Result;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use triptime_results::{Gate, GatedCell, Ruling};

use super::words;

pub(super) fn render(gate: &Gate) -> Result<String> {
    let mut report = Report::new(gate.name.as_str());
    report.set_time(std::time::Duration::try_from_secs_f64(gate.seconds)?);
    if !gate.errors.is_empty() {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(gate.errors.join("; "));
        let (mut suite, mut case) =
            (TestSuite::new("triptime gate"), TestCase::new("the gate", status));
        case.set_classname("triptime gate");
        suite.add_test_case(case);
        report.add_test_suite(suite);
    }
    for cells in gate.cells.chunk_by(|one, next| one.test == next.test) {
        let mut suite = TestSuite::new(cells[0].test.as_str());
        suite.add_test_cases(cells.iter().map(case));
        report.add_test_suite(suite);
    }
    Ok(report.to_string()?)
}

/// The format has no word for inconclusive. Skipped neither fails a build nor counts as a pass.
fn case(cell: &GatedCell) -> TestCase {
    let mut status = match cell.verdict {
        Ruling::Pass => TestCaseStatus::success(),
        Ruling::Skipped | Ruling::Inconclusive => TestCaseStatus::skipped(),
        Ruling::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Ruling::Regression => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    status.set_message(format!("{}: {}", words::ruling(cell.verdict), words::grounds(cell)));
    let figures = cell.figures.iter().map(|figure| {
        let ([baseline, candidate], verdict) =
            (words::levels(figure), words::ruling(figure.verdict));
        format!(
            "{}: {baseline} to {candidate}, {}: {verdict}\n",
            figure.name,
            words::change(figure)
        )
    });
    let mut case = TestCase::new(cell.id.as_str(), status);
    case.set_classname(cell.test.as_str()).set_system_out(String::from_iter(figures));
    case
}
