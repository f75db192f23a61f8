//! Holds each crate to the layer that its folder names. `docs/maintainers/architecture.md` explains the layers.

use std::path::Path;

use serde_json::Value;

use crate::shell::{cargo, output, root};

/// Each folder in `crates`, and the folders whose crates it may use.
const LAYERS: [(&str, &[&str]); 6] = [
    ("base", &["base"]),
    ("protocols", &["base", "protocols"]),
    ("engine", &["base", "engine"]),
    ("plugin-kit", &["base", "protocols", "engine"]),
    ("plugins", &["base", "protocols", "engine", "plugin-kit"]),
    ("application", &["base", "engine", "application"]),
];

/// Each pair is a crate, and one that it may use although its layer may not.
const EXCEPTIONS: [(&str, &str); 6] = [
    // The control API's own certificates.
    ("engine/control", "protocols/pki"),
    ("engine/daemon", "protocols/pki"),
    ("application/runner", "protocols/pki"),
    ("application/scenario", "protocols/pki"),
    // libiec61850 stands in for the ends of these two.
    ("plugins/peer", "plugins/mms"),
    ("plugins/peer", "plugins/pubsub"),
];

/// All that a plug-in may know of the engine.
const FOR_PLUG_INS: [&str; 2] = ["engine/measure", "engine/plugin"];

fn layer_of(path: &str) -> &str {
    path.split_once('/').map_or(path, |(layer, _)| layer)
}

/// Both are paths below `crates`.
fn may_use(user: &str, used: &str) -> bool {
    let (own, other) = (layer_of(user), layer_of(used));
    let is_below = LAYERS.iter().any(|(layer, below)| *layer == own && below.contains(&other));
    let is_hidden = own.starts_with("plugin") && other == "engine" && !FOR_PLUG_INS.contains(&used);
    (is_below && !is_hidden) || EXCEPTIONS.contains(&(user, used))
}

/// A dependency's name, and its path below `crates` if it is one of ours.
type Dependency = (String, Option<String>);

/// Each library's path below `crates`, with its dependencies.
fn libraries() -> Vec<(String, Vec<Dependency>)> {
    let metadata = output(&mut cargo("metadata --locked --no-deps --format-version 1")).unwrap();
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let below_crates = |path: &Value| {
        let path = Path::new(path.as_str()?).strip_prefix(root().join("crates")).ok()?;
        Some(path.to_str()?.trim_end_matches("/Cargo.toml").to_owned())
    };
    let library = |package: &Value| {
        let path = below_crates(&package["manifest_path"]).filter(|path| path != "testkit")?;
        let dependencies = package["dependencies"].as_array()?.iter();
        let built_in = dependencies.filter(|dependency| dependency["kind"] != "dev");
        let named = |dependency: &Value| {
            (dependency["name"].as_str().unwrap().to_owned(), below_crates(&dependency["path"]))
        };
        Some((path, built_in.map(named).collect()))
    };
    metadata["packages"].as_array().unwrap().iter().filter_map(library).collect()
}

#[test]
fn every_dependency_points_down_the_layers() {
    let libraries = libraries();
    for (layer, _) in LAYERS {
        assert!(libraries.iter().any(|(path, _)| layer_of(path) == layer), "{layer} is empty");
    }
    for (user, dependencies) in &libraries {
        assert!(LAYERS.iter().any(|(layer, _)| *layer == layer_of(user)), "{user} is in no layer");
        for used in dependencies.iter().filter_map(|(_, path)| path.as_ref()) {
            assert!(may_use(user, used), "{user} must not use {used}");
        }
    }
}

#[test]
fn only_the_application_has_errors_that_a_caller_cannot_match() {
    for (path, dependencies) in libraries() {
        let has_anyhow = dependencies.iter().any(|(name, _)| name == "anyhow");
        assert!(!has_anyhow || layer_of(&path) == "application", "{path} uses anyhow");
    }
}

#[test]
fn the_rules_refuse_what_the_layers_are_meant_to_prevent() {
    for (user, used) in [
        ("protocols/crypto", "engine/plugin"),
        ("base/sys", "protocols/wire"),
        ("engine/daemon", "protocols/wire"),
        ("engine/control", "application/results"),
        ("plugins/macsec", "plugins/ipsec"),
        ("plugins/macsec", "engine/daemon"),
        ("application/runner", "plugins/pubsub"),
    ] {
        assert!(!may_use(user, used), "{user} could use {used}");
    }
}
