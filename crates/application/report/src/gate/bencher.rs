//! `bencher.json`, in the Bencher Metric Format: benchmarks, then measures, then a `value` with its
//! `lower_value` and `upper_value`.

use serde_json::{Map, Value, json};
use triptime_results::{Gate, Unit};

/// The candidate's figures. A time also has its ratio to the baseline's, which is the one to track
/// across runners.
pub(super) fn render(gate: &Gate) -> Value {
    let mut benchmarks = Map::new();
    for cell in gate.cells.iter().filter(|cell| !cell.figures.is_empty()) {
        let mut measures = Map::new();
        for figure in &cell.figures {
            // `latency` is Bencher's own measure, and in nanoseconds too.
            let name =
                if figure.name == "p50" { "latency".into() } else { figure.name.replace('_', "-") };
            if let (Unit::Ns, Some(change), Some([low, high])) =
                (figure.unit, figure.change, figure.interval)
            {
                let ratio = json!({ "value": 1.0 + change, "lower_value": 1.0 + low, "upper_value": 1.0 + high });
                measures.insert(format!("{name}-ratio"), ratio);
            }
            measures.extend(figure.candidate.map(|value| (name, json!({ "value": value }))));
        }
        benchmarks.insert(cell.id.clone(), measures.into());
    }
    benchmarks.into()
}
