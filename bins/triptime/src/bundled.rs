//! The scenarios inside the binary.

use std::path::Path;

use anyhow::anyhow;
use triptime_scenario::Source;

use crate::failure::Failure;

/// Each name, and the text.
pub(crate) const SCENARIOS: [(&str, &str); 3] = [
    ("quickstart", include_str!("../../../scenarios/quickstart.toml")),
    ("trip-signal", include_str!("../../../scenarios/trip-signal.toml")),
    ("goose-authentication", include_str!("../../../scenarios/studies/goose-authentication.toml")),
];

pub(crate) fn bundled(name: &Path) -> Option<Source> {
    let name = name.to_str()?.trim_start_matches("studies/");
    SCENARIOS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
        .map(|(name, text)| Source::new(name, text))
}

/// The file at `argument`, or else the bundled scenario of that name.
pub(crate) fn find(argument: &Path) -> Result<Source, Failure> {
    if let Some(source) = bundled(argument).filter(|_| !argument.is_file()) {
        return Ok(source);
    }
    Source::load(argument).map_err(|why| {
        let names = SCENARIOS.map(|(name, _)| name).join(", ");
        let hint = if argument.exists() {
            String::new()
        } else {
            format!("; the bundled scenarios are {names}")
        };
        Failure::Input(anyhow!("cannot read {}: {why}{hint}", argument.display()))
    })
}
