//! The scenarios inside the binary.

use std::path::Path;

use anyhow::anyhow;
use triptime_scenario::Source;

use crate::failure::Failure;

/// Each name, and the text.
pub(crate) const SCENARIOS: [(&str, &str); 18] = [
    ("quickstart", include_str!("../../../scenarios/quickstart.toml")),
    ("trip-signal", include_str!("../../../scenarios/trip-signal.toml")),
    ("relay", include_str!("../../../scenarios/relay.toml")),
    ("station", include_str!("../../../scenarios/station.toml")),
    ("group-keys", include_str!("../../../scenarios/group-keys.toml")),
    ("control-centre", include_str!("../../../scenarios/control-centre.toml")),
    ("mobile", include_str!("../../../scenarios/mobile.toml")),
    ("process-bus", include_str!("../../../scenarios/process-bus.toml")),
    ("tls-modern", include_str!("../../../scenarios/tls-modern.toml")),
    ("layered", include_str!("../../../scenarios/layered.toml")),
    ("stacks", include_str!("../../../scenarios/stacks.toml")),
    ("gate", include_str!("../../../scenarios/gate.toml")),
    ("gate-libiec61850", include_str!("../../../scenarios/gate-libiec61850.toml")),
    ("soak", include_str!("../../../scenarios/soak.toml")),
    ("goose-authentication", include_str!("../../../scenarios/studies/goose-authentication.toml")),
    ("mms-over-tls", include_str!("../../../scenarios/studies/mms-over-tls.toml")),
    ("routed-signatures", include_str!("../../../scenarios/studies/routed-signatures.toml")),
    ("ipsec-overhead", include_str!("../../../scenarios/studies/ipsec-overhead.toml")),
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
    let with_extension = argument.with_added_extension("toml");
    let argument =
        if !argument.is_file() && with_extension.is_file() { &with_extension } else { argument };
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
