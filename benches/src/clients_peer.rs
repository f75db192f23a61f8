//! A crowd of TLS clients on loopback, against our server and against libiec61850's.
//!
//! The library's build takes five clients, so forty of its servers share the crowd. Either side's
//! servers have one core, and the clients another.

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use triptime_measure::{Clock, Nanos, Stopwatch, median};
use triptime_mms::Mms;
use triptime_pki::{KeyKind, Profile, Store};
use triptime_plugin::{Keying, Params, Planning, Secrets};
use triptime_stream::{Connected, Event, Family, Hub, Limits, Role};
use triptime_sys::clock::SystemClock;
use triptime_sys::cpu;
use triptime_tls::{Context, Policy};

use crate::clients::{CROWD, SUITE};
use crate::harness::{Row, Workspace};

const CLIENTS_A_SERVER: usize = 5;
const TURNS: usize = 5;

struct Bench<'a> {
    workspace: &'a Workspace,
    params: Params,
    files: Secrets,
    /// The clients', then the servers'.
    cores: [Vec<usize>; 2],
}

pub(crate) fn row(workspace: &Workspace) -> Result<Row> {
    let bench = Bench::new(workspace)?;
    let turn = |_| Ok(bench.with_theirs()? / bench.with_ours()?);
    let mut ratios = (0..TURNS).map(turn).collect::<Result<Vec<f64>>>()?;
    let [least, most] =
        [f64::min, f64::max].map(|pick| ratios.iter().copied().fold(ratios[0], pick));
    let ratio = median(&mut ratios).context("no turn")?;
    Ok(Row {
        what: "200 TLS clients at once: libiec61850's servers against ours".into(),
        found: format!("{ratio:.1}x as long ({least:.1} to {most:.1})"),
        target: "at least 5x",
        met: ratio >= 5.0,
    })
}

impl<'a> Bench<'a> {
    fn new(workspace: &'a Workspace) -> Result<Self> {
        let (folder, profile) =
            (workspace.path("pki"), |name| Profile::bundled(name).context("no profile"));
        let store = Store::create(&folder, &profile("ca")?, KeyKind::Rsa(2048))?;
        let mut files =
            Secrets::from([("ca_file".into(), std::fs::read(folder.join("ca.pem"))?.into())]);
        for end in ["server", "client"] {
            store.issue(end, &profile(end)?, None)?;
            for (key, extension) in [("certificate", "pem"), ("key", "key")] {
                let file = std::fs::read(folder.join(format!("{end}.{extension}")))?;
                files.insert(format!("{end}_{key}_file"), file.into());
            }
        }
        let values = [("security", SUITE), ("pattern", "handshake")];
        let mut params = triptime_testkit::keys::params(&Connected(Mms).keys(), &values)?;
        Connected(Mms).resolve(&mut params, &files)?;
        let cores = cpu::cores()?.first_chunk().context("it takes two cores")?.clone();
        Ok(Self { workspace, params, files, cores })
    }

    fn hub(&self, role: Role) -> Result<Hub> {
        let open = || {
            let credentials = Connected(Mms).credentials(&self.params, &self.files)?;
            let tls = Policy::read(&self.params)?
                .map(|policy| Context::new(&policy, role, &credentials, false));
            let limits = Limits { patience: Nanos::seconds(60), ..Limits::default() };
            Hub::new(Mms::protocol(&self.params, role, &credentials)?, tls.transpose()?, limits)
        };
        open().map_err(anyhow::Error::msg)
    }

    fn with_ours(&self) -> Result<f64> {
        let (listener, is_over) =
            (Hub::bind((Ipv4Addr::LOCALHOST, 0).into())?, AtomicBool::new(false));
        let address = listener.local_addr()?;
        let serve = || {
            let (mut hub, clock) = (self.hub(Role::Server)?, SystemClock::new()?);
            hub.listen(Some(listener.into())).map_err(anyhow::Error::msg)?;
            while !is_over.load(Ordering::Relaxed) {
                step(&mut hub, &clock)?;
            }
            Ok(())
        };
        std::thread::scope(|scope| {
            let server = scope.spawn(|| on(&self.cores[1], serve));
            let time = self.crowd(&[address]);
            is_over.store(true, Ordering::Relaxed);
            server.join().expect("it does not panic").and(time)
        })
    }

    fn with_theirs(&self) -> Result<f64> {
        let mut python =
            triptime_testkit::python_peer("servers_libiec61850.py").context("no Python peer")?;
        python.arg((CROWD / CLIENTS_A_SERVER).to_string()).arg(self.workspace.path("pki"));
        let mut servers = on(&self.cores[1], || {
            Ok(python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
        })?;
        let ports = BufReader::new(servers.stdout.take().context("no output")?)
            .lines()
            .next()
            .context("no ports")??;
        let addresses =
            ports.split(' ').map(|port| Ok((Ipv4Addr::LOCALHOST, port.parse()?).into()));
        let time = self.crowd(&addresses.collect::<Result<Vec<_>>>()?);
        drop(servers.stdin.take());
        servers.wait()?;
        time
    }

    /// The nanoseconds until all clients are associated with these servers.
    fn crowd(&self, servers: &[SocketAddr]) -> Result<f64> {
        on(&self.cores[0], || {
            let (mut hub, clock) = (self.hub(Role::Client)?, SystemClock::new()?);
            // The servers have settled by then.
            std::thread::sleep(Duration::from_millis(500));
            let (began, mut associated) = (clock.now(), 0);
            for &server in servers.iter().cycle().take(CROWD) {
                hub.connect(server.ip(), server, began).map_err(anyhow::Error::msg)?;
            }
            while associated < CROWD {
                match step(&mut hub, &clock)? {
                    Some(Event::Established(_)) => associated += 1,
                    Some(other) => bail!("a client met {other:?}"),
                    None => ensure!(clock.now() - began < Nanos::seconds(120), "it took too long"),
                }
            }
            Ok((clock.now() - began).0 as f64)
        })
    }
}

fn step(hub: &mut Hub, clock: &SystemClock) -> Result<Option<Event>> {
    let interest = hub.interest();
    clock.wait(
        (clock.now() + Nanos::millis(10))
            .min(interest.timer.unwrap_or(triptime_measure::Instant::NEVER)),
        interest.readable,
    )?;
    hub.poll(&mut Stopwatch::polling(clock, clock.now())).map_err(anyhow::Error::msg)
}

/// Does `work` on a thread that is kept to these processors, as is any process that it starts.
fn on<T: Send>(cpus: &[usize], work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let confined = || cpu::confine(cpus).map_err(Into::into).and_then(|()| work());
    std::thread::scope(|scope| scope.spawn(confined).join().expect("it does not panic"))
}
