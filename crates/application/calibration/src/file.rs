//! Writes a processor file.

use std::fmt::Write;
use std::time::SystemTime;

use anyhow::Result;
use serde::Serialize;
use triptime_logbook::Host;
use triptime_measure::{Costs, Nanos};
use triptime_plugin::Scheme;

/// Where, when and how a processor's times were taken.
#[derive(Serialize)]
pub struct Provenance {
    /// The version that took them.
    pub triptime: String,
    /// When, in RFC 3339.
    pub date: String,
    /// The instruction set that this binary was built for.
    pub architecture: String,
    /// Whether OpenSSL was kept from the crypto instructions.
    pub without_crypto_instructions: bool,
    /// The machine.
    #[serde(flatten)]
    pub host: Host,
}

impl Provenance {
    /// That of times which have just been taken on this host.
    pub fn now(host: Host, without_crypto_instructions: bool) -> Self {
        Self {
            triptime: env!("CARGO_PKG_VERSION").into(),
            date: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            architecture: std::env::consts::ARCH.into(),
            without_crypto_instructions,
            host,
        }
    }
}

/// The text of a file for a processor with these costs.
pub fn processor_file(
    name: &str,
    provenance: &Provenance,
    costs: &[(Scheme, Costs)],
) -> Result<String> {
    let Provenance { triptime, date, host, .. } = provenance;
    let build = if host.debug_build { ", in a debug build" } else { "" };
    let source = format!("measured by `triptime calibrate` {triptime} on {date}{build}");
    let mut text = format!("name = {}\nsource = {}\n", quoted(name), quoted(&source));
    let (of_stack, of_schemes): (Vec<_>, Vec<_>) =
        costs.iter().partition(|(scheme, _)| *scheme == Scheme::stack());
    for (_, costs) in of_stack {
        text += "\n# The stack's own work on a GOOSE frame, with a local socket in place of the network driver.\n";
        write_times(&mut text, costs)?;
    }
    text += "\n";
    text += &toml::to_string(&std::collections::BTreeMap::from([("provenance", provenance)]))?;
    for (scheme, costs) in of_schemes {
        write!(text, "\n[[cost]]\n{}", toml::to_string(&scheme.keys)?)?;
        write_times(&mut text, costs)?;
    }
    Ok(text)
}

fn quoted(text: &str) -> toml::Value {
    text.into()
}

fn write_times(text: &mut String, costs: &Costs) -> std::fmt::Result {
    let sizes = costs.values().next().map(|cost| &cost.sizes).filter(|sizes| !sizes.is_empty());
    sizes.map(|sizes| writeln!(text, "size = {sizes:?}")).transpose()?;
    let list = |times: &[Nanos]| {
        let mut all = Vec::from_iter(
            times
                .iter()
                .map(|time| quoted(&time.to_string().replace(" µs", "us").replace(' ', ""))),
        );
        if sizes.is_some() { toml::Value::Array(all) } else { all.swap_remove(0) }
    };
    for (work, cost) in costs {
        writeln!(text, "{} = {}", work.name(), list(&cost.warm))?;
        writeln!(text, "{}_after_silence = {}", work.name(), list(&cost.after_silence))?;
    }
    Ok(())
}
