//! The built binary, used as the manual says.
//!
//! Nothing here asserts a speed. Outside the modules named `alone`, runs share the host with other
//! tests. The modules named `offline` need no namespace and no peer, and neither do `limits` and
//! `spellings`. `cargo xtask test --fast` runs those.
#![cfg(test)]

mod answers;
mod captures;
mod control;
mod control_centre;
mod figures;
mod folders;
mod foresight;
mod gate;
mod group_keys;
mod input;
mod lab;
mod lan;
mod limits;
mod macsec;
mod manual;
mod method;
mod mobile;
mod network;
mod peers;
mod processes;
mod processors;
mod report;
mod results;
mod routed;
mod scl;
mod spellings;
mod stacks;
mod station;
mod tls;
mod topologies;
mod tunnels;

use triptime_testkit::run::Workspace;

const BINARY: &str = env!("CARGO_BIN_EXE_triptime");

fn workspace(scenario: &str) -> Workspace {
    Workspace::new(BINARY, scenario)
}

/// One GOOSE test with these keys.
fn goose(keys: &str) -> Workspace {
    workspace(&format!("[[test]]\ntransport = 'goose'\n{keys}"))
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
