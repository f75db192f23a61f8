//! The bare loop: two threads in two network namespaces of a process of its own. The clock is read
//! once before a message is sent, and once after it is verified.
//!
//! Nothing between those two readings is the product's code. Only the set-up is, so that the loop has
//! the same interfaces, cores and certificates.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use nix::sched::{CloneFlags, unshare};
use triptime_measure::{Distribution, Nanos, Percentile};
use triptime_results::Cpu;
use triptime_runner::TurnResult;
use triptime_sys::{adapter, cpu};

use super::steps::{self, Order, Pki};
use super::tag::LAST_TIME;

/// The argument under which this binary is a bare loop.
pub(crate) const COMMAND: &str = "bare-loop";
/// Untimed, as in the product's turns.
const PRIMING: usize = 2;
/// As the product's publisher does, so that both send from a core that is awake.
const SPIN_BEFORE_DUE: Duration = Duration::from_micros(120);

/// A running loop. It ends when its input closes.
pub(super) struct Bare(Child, Lines<BufReader<ChildStdout>>);

impl Bare {
    pub(super) fn start(order: &Order) -> Result<Self> {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net"]).arg(std::env::current_exe()?);
        command.args([COMMAND, &serde_json::to_string(order)?]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let output = BufReader::new(child.stdout.take().context("no output")?).lines();
        Ok(Self(child, output))
    }

    /// Its stages are the sender's tag and the receiver's.
    pub(super) fn take(&mut self) -> Result<TurnResult> {
        writeln!(self.0.stdin.as_mut().context("no input")?)?;
        let messages: Vec<[Nanos; 3]> =
            serde_json::from_str(&self.1.next().context("the bare loop has ended")??)?;
        let [latency, tags @ ..] = [0, 1, 2]
            .map(|figure| Distribution::from_iter(messages.iter().map(|times| times[figure])));
        let stages = tags.iter().filter_map(|times| times.percentile(Percentile::P50)).collect();
        Ok(TurnResult { latency, stages, cpu: Cpu::default() })
    }
}

impl Drop for Bare {
    fn drop(&mut self) {
        self.0.wait().ok();
    }
}

/// Takes a turn for each line of input, and prints each message's latency and the times of its two tags.
pub(crate) fn serve(order: &str) -> Result<()> {
    let (order, pki): (Order, _) = (serde_json::from_str(order)?, Pki::new()?);
    let (count, far_pki) = (PRIMING + order.messages, pki.clone());
    let ((go, turns), (report, reports)) = (mpsc::channel(), mpsc::channel());
    let near = nix::unistd::gettid();
    let far = thread::spawn(move || {
        unshare(CloneFlags::CLONE_NEWNET)?;
        ip(&format!("link add far type veth peer name near netns {near}"))?;
        settle("far", steps::FAR, order.cpus[1])?;
        report.send(Vec::new())?;
        let mut step = steps::far(&order, &far_pki)?;
        for () in turns {
            let mut arrivals = Vec::with_capacity(count);
            report.send(Vec::new())?;
            for _ in 0..count {
                let _connection = step()?;
                arrivals.push((Instant::now(), LAST_TIME.get()));
            }
            report.send(arrivals)?;
        }
        anyhow::Ok(())
    });
    if reports.recv().is_err() {
        return far.join().ok().context("the far end panicked")?;
    }
    settle("near", steps::NEAR, order.cpus[0])?;
    let mut step = steps::near(&order, &pki)?;

    for _ in std::io::stdin().lines() {
        // A lost message would leave the far end waiting for ever.
        nix::unistd::alarm::set(30);
        go.send(())?;
        reports.recv()?;
        let (start, mut sent) = (Instant::now(), Vec::with_capacity(count));
        for number in 0..count {
            let due = start + Duration::from_secs_f64(number as f64 / order.rate);
            if !order.spins {
                thread::sleep((due - SPIN_BEFORE_DUE).saturating_duration_since(Instant::now()));
            }
            let began = std::iter::repeat_with(Instant::now).find(|now| *now >= due).unwrap_or(due);
            // A handshake ends here, and its connection is closed untimed.
            let connection = step()?;
            sent.push((began, connection.as_ref().map(|_| Instant::now()), LAST_TIME.get()));
        }
        let times = sent.into_iter().zip(reports.recv()?).skip(PRIMING);
        let messages =
            Vec::from_iter(times.map(|((began, ended, protecting), (arrived, verifying))| {
                [ended.unwrap_or(arrived) - began, protecting, verifying].map(Nanos::from)
            }));
        nix::unistd::alarm::cancel();
        println!("{}", serde_json::to_string(&messages)?);
    }
    Ok(())
}

/// Sets up the calling thread's interface as a lab would, and pins the thread.
fn settle(interface: &str, address: &str, cpu: usize) -> Result<()> {
    adapter::disable_offloads(interface)?;
    ip(&format!("link set {interface} addrgenmode none"))?;
    ip(&format!("address add {address}/24 dev {interface}"))?;
    ip(&format!("link set {interface} up"))?;
    Ok(cpu::become_measured(Some(cpu))?)
}

fn ip(arguments: &str) -> Result<()> {
    ensure!(
        Command::new("ip").args(arguments.split(' ')).status()?.success(),
        "ip {arguments} failed"
    );
    Ok(())
}
