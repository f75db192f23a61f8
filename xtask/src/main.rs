//! Project tasks: `cargo xtask COMMAND`. It depends on nothing of the product, so it starts at once.

mod bench;
mod board;
mod dist;
mod gate;
#[cfg(test)]
mod layers;
mod licences;
mod peers;
mod run_scenario;
mod shell;
mod test;

use std::ffi::OsString;
use std::process::ExitCode;

const USAGE: &str = "\
cargo xtask run-scenario [SCENARIO] [FLAGS]   build, then `triptime run` (by default the quickstart)
cargo xtask test [FILTER]                     install the test peers; check format and lints; test
cargo xtask test --fast                       run the tests that need no namespace and no peer
cargo xtask bench [NAME]                      measure the instrument itself, on an idle host
cargo xtask gate --against REV [FLAGS]        build REV and the working tree, then `triptime gate`
cargo xtask dist                              build a tarball and a Debian package in target/dist
cargo xtask dist --target aarch64|armv7       build a static binary for an ARM board in target/dist
cargo xtask libiec61850                       fetch a build of libiec61850 (GPL), and print its path";

fn main() -> ExitCode {
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let done = match arguments.split_first().map(|(command, rest)| (command.to_str(), rest)) {
        Some((Some("run-scenario"), rest)) => run_scenario::run_scenario(rest),
        Some((Some("test"), rest)) => test::test(rest),
        Some((Some("gate"), rest)) => {
            // It returns only if it fails, and 1 would read as a regression.
            gate::gate(rest).unwrap_or_else(|error| eprintln!("error: {error:#}"));
            return ExitCode::from(4);
        }
        Some((Some("dist"), rest)) => dist::dist(rest),
        Some((Some("bench"), rest)) => bench::bench(rest),
        Some((Some("libiec61850"), [])) => {
            peers::libiec61850().map(|file| println!("{}", file.display()))
        }
        Some((Some("help" | "--help" | "-h"), _)) => {
            println!("{USAGE}");
            Ok(())
        }
        _ => {
            eprintln!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    done.map_or_else(
        |error| {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}
