//! A gate's figures and verdicts in words, the same in every output.

use triptime_measure::Nanos;
use triptime_results::{Artefact, Build, Figure, Gate, GatedCell, Ruling, Unit};

use crate::words::WITHHELD;

pub(super) const LEGEND: [&str; 2] = [
    "The change comes from pairs of measurements that follow each other, so it can differ widely from the two columns before it if the host's speed varies. With at least 90 % confidence, every true change lies within its brackets. p50 is the median.",
    "Late messages, undelivered messages and the size on the wire are judged too. They are shown only if they did not pass, surely changed, or affect over 1 % of the messages.",
];

pub(super) fn ruling(ruling: Ruling) -> &'static str {
    match ruling {
        Ruling::Skipped => "skipped",
        Ruling::Pass => "pass",
        Ruling::Inconclusive => "inconclusive",
        Ruling::Error => "ERROR",
        Ruling::Regression => "REGRESSION",
    }
}

/// Such as `Gate: REGRESSION (variants: 1 regressed, 8 passed; 41 s)`.
pub(super) fn headline(gate: &Gate) -> String {
    let kinds = [
        (Ruling::Regression, "regressed"),
        (Ruling::Error, "not measured"),
        (Ruling::Inconclusive, "inconclusive"),
        (Ruling::Pass, "passed"),
        (Ruling::Skipped, "skipped"),
    ];
    let counts = kinds.into_iter().filter_map(|(verdict, word)| {
        let count = gate.cells.iter().filter(|cell| cell.verdict == verdict).count();
        (count > 0).then(|| format!("{count} {word}"))
    });
    format!(
        "Gate: {} (variants: {}; {:.0} s)",
        ruling(gate.verdict),
        Vec::from_iter(counts).join(", "),
        gate.seconds
    )
}

pub(super) fn builds(gate: &Gate) -> Vec<String> {
    let short = |hash: &str| hash.chars().take(12).collect::<String>();
    let file =
        |artefact: &Artefact| format!("{} (SHA-256 {})", artefact.path, short(&artefact.sha256));
    let describe = |name, build: &Build| {
        let library = build.library.iter().map(|library| format!(" with {}", file(library)));
        let asked_for =
            |hash: &&String| build.library.as_ref().is_some_and(|library| library.sha256 == **hash);
        let others = build.loaded.iter().filter(|hash| !asked_for(hash));
        let others = others.map(|hash| format!(" with a library (SHA-256 {})", short(hash)));
        format!("{name}: {}{}", file(&build.binary), String::from_iter(library.chain(others)))
    };
    let host = format!("Host: {}, {} cores", gate.host.cpu, gate.host.cores);
    vec![describe("Baseline", &gate.baseline), describe("Candidate", &gate.candidate), host]
}

/// What went wrong, and why each cell that did not pass did not.
pub(super) fn remarks(gate: &Gate) -> Vec<String> {
    let errors = gate.errors.iter().map(|why| format!("Error: {why}."));
    // Where cells were not reached, an error of the whole says why.
    let cells = gate.cells.iter().filter(|cell| cell.verdict != Ruling::Pass);
    let cells = cells.filter(|cell| cell.reason.as_deref() != Some(GatedCell::NOT_REACHED));
    let cells = Vec::from_iter(cells.map(|cell| (cell.id.clone(), grounds(cell))));
    let with_same_grounds = cells.chunk_by(|(_, grounds), (_, next)| grounds == next);
    let cells = with_same_grounds.map(|alike| {
        let ids = Vec::from_iter(alike.iter().map(|(id, _)| id.as_str()));
        format!("{}: {}.", ids.join(", "), alike[0].1)
    });
    let advice = (gate.verdict == Ruling::Regression).then(|| {
        "To see which stage got slower, run the scenario with each build, and give both folders to `triptime compare`.".into()
    });
    errors.chain(cells).chain(advice).chain(gate.notes.iter().cloned()).collect()
}

pub(super) fn grounds(cell: &GatedCell) -> String {
    let deciding = cell.figures.iter().filter(|figure| figure.verdict == cell.verdict);
    let of = |figure: &Figure| {
        let [threshold, tolerance] = [figure.threshold, figure.tolerance]
            .map(|limit| amount(figure.unit, limit, f64::round));
        let (name, change, unit) = (&figure.name, change(figure), unit(figure.unit));
        match (figure.verdict, figure.interval) {
            (_, None) => format!("{name} could be read in only {} restarts", figure.restarts),
            (Ruling::Regression, _) => {
                format!("{name} changed by {change}, past the threshold of {threshold} {unit}")
            }
            _ => format!(
                "{name} changed by {change}, which is neither surely over the threshold of {threshold} {unit} nor surely harmless (tolerance {tolerance} {unit})"
            ),
        }
    };
    cell.reason.clone().unwrap_or_else(|| Vec::from_iter(deciding.map(of)).join("; "))
}

pub(super) fn is_noteworthy(figure: &Figure) -> bool {
    let is_resolved = figure.interval.is_some_and(|[low, high]| low > 0.0 || high < 0.0);
    let is_frequent = figure.unit == Unit::Share
        && figure.baseline.into_iter().chain(figure.candidate).any(|share| share > 0.01);
    figure.unit == Unit::Ns || figure.verdict != Ruling::Pass || is_resolved || is_frequent
}

pub(super) fn levels(figure: &Figure) -> [String; 2] {
    [figure.baseline, figure.candidate].map(|level| match (level, figure.unit) {
        (None, _) => WITHHELD.into(),
        (Some(nanos), Unit::Ns) => Nanos(nanos.round() as u64).to_string(),
        (Some(octets), Unit::Octets) => format!("{octets:.0}"),
        // Rounded up, so that some never reads as none.
        (Some(share), Unit::Share) => format!("{} %", amount(Unit::Share, share, f64::ceil)),
    })
}

/// Such as `+14.8 % (13.1 to 16.6)`, with the interval rounded outwards.
pub(super) fn change(figure: &Figure) -> String {
    let Some((estimate, [low, high])) = figure.change.zip(figure.interval) else {
        return WITHHELD.into();
    };
    let estimate = amount(figure.unit, estimate, f64::round);
    let (low, high) = (amount(figure.unit, low, f64::floor), amount(figure.unit, high, f64::ceil));
    let sign = if estimate.starts_with('-') { "" } else { "+" };
    format!("{sign}{estimate} {} ({low} to {high})", unit(figure.unit))
}

fn amount(unit: Unit, value: f64, round: fn(f64) -> f64) -> String {
    let (scale, decimals) = match unit {
        Unit::Ns => (100.0, 1),
        Unit::Share => (100.0, 2),
        Unit::Octets => (1.0, 1),
    };
    let steps = 10f64.powi(decimals as i32);
    // Adding zero turns a negative zero into a plain one.
    format!("{:.decimals$}", round(value * scale * steps) / steps + 0.0)
}

fn unit(unit: Unit) -> &'static str {
    match unit {
        Unit::Ns => "%",
        Unit::Share => "points",
        Unit::Octets => "octets",
    }
}
