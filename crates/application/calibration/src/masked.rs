//! Times schemes without the processor's crypto instructions.
//!
//! OpenSSL reads its mask once, when a process starts, so the timing is done by a child. A mask can
//! leave an algorithm as it was, so each is also timed with and without it on its longest message.

use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use triptime_measure::{Costs, Nanos, Work};
use triptime_plugin::{Registry, Scheme};

use crate::timing::{Order, calibration_of, time};

/// The hidden command by which the binary serves [`serve_masked`].
pub const MASKED_COMMAND: &str = "time-schemes";

/// These hide every extension. The usual mask for AES-NI and SHA-NI leaves GMAC as it was.
const MASKS: [(&str, &str); 2] = [("OPENSSL_ia32cap", "0:0:0:0:0"), ("OPENSSL_armcap", "0")];

/// The mask must slow the verifying of a long message by this factor. The instructions give at least
/// twice that for a hash or a cipher, and the host's drift within a second gives less.
const LEAST_SLOWDOWN: f64 = 1.25;

/// The costs of each order, if the instructions could be shown to be off for its scheme.
pub fn time_without_instructions(
    registry: Registry,
    orders: &[Order],
) -> Result<Vec<Option<Costs>>> {
    let mut all = Vec::new();
    for order in orders {
        all.push(match order.scheme.in_openssl() {
            Some(scheme) if is_slowed(registry, &scheme)? => {
                Some(time_in_child(&Order { scheme, ..order.clone() })?)
            }
            _ if order.scheme == Scheme::stack() => Some(time_in_child(order)?),
            _ => None,
        });
    }
    Ok(all)
}

fn is_slowed(registry: Registry, scheme: &Scheme) -> Result<bool> {
    let longest = calibration_of(registry, scheme)?.longest(scheme);
    let probe =
        Order::new(Scheme { works: [Work::Protect, Work::Verify], ..scheme.clone() }, &[longest]);
    let verifying = |costs: &Costs| {
        costs.get(&Work::Verify).map_or(0.0, |cost| cost.time(longest, Nanos(0)).0 as f64)
    };
    let with_them = verifying(&time(registry, std::slice::from_ref(&probe), || ())?[0]);
    Ok(verifying(&time_in_child(&probe)?) >= LEAST_SLOWDOWN * with_them)
}

fn time_in_child(order: &Order) -> Result<Costs> {
    let mut command =
        Command::new(std::env::current_exe().context("finding triptime's own binary")?);
    command
        .arg(MASKED_COMMAND)
        .envs(MASKS)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().context("starting a process without crypto instructions")?;
    child.stdin.take().context("the child has no input")?.write_all(&serde_json::to_vec(order)?)?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// The child's side: reads an order from standard input, and writes its costs to standard output.
pub fn serve_masked(registry: Registry) -> Result<()> {
    let order: Order = serde_json::from_reader(std::io::stdin())?;
    Ok(serde_json::to_writer(std::io::stdout(), &time(registry, &[order], || ())?[0])?)
}
