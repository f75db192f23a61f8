//! Three hosts on a bridge, set up from the files in `deploy` as `docs/lab.md` says.
//!
//! Each host is a network namespace with a monotonic clock of its own, behind a queue that sends
//! 100 Mbit/s. The test itself is the laptop.

mod access;
mod audit;
mod bumps;
mod devices;
mod endurance;
mod faults;
mod guards;
mod key_server;
mod live;
mod queues;
mod runs;
mod safety;
mod soaks;

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::Signal;
use serde_json::Value;
use triptime_testkit::run::{Printed, Workspace};
use triptime_testkit::{has_tun, in_own_network, root, stdout_of};

use crate::processes::Process;
use crate::{BINARY, workspace};

const HOSTS: [&str; 3] = ["alpha", "bravo", "charlie"];
/// A fourth, for the test that needs one.
const STRANGER: &str = "delta";

/// What begins every scenario. The deadline is one that a busy host keeps.
const PREAMBLE: &str = "
hosts.alpha.address = '198.18.0.11'
hosts.bravo.address = '198.18.0.12'
hosts.charlie.address = '198.18.0.13'
[defaults]
publisher_host = 'alpha'
subscriber_host = 'bravo'
deadline = '400ms'
";

/// In place of a test's `subscriber_host`.
const BOTH: &str =
    "subscriber = [{ subscriber_host = 'bravo' }, { subscriber_host = 'charlie' }]\n";

struct Lan {
    workspace: Workspace,
    daemons: [Option<Child>; 4],
    /// Besides the unit's own.
    capability: &'static str,
}

impl Lan {
    /// `None` once the calling test has been run in a network of its own.
    fn new(tests: &str) -> Option<Self> {
        let mut lan = Self::unstarted(tests)?;
        HOSTS.into_iter().for_each(|host| lan.start(host));
        Some(lan)
    }

    /// With the hosts filled into a text like [`bundled`], and daemons that may make tunnels.
    fn for_bundled(text: &str) -> Option<Self> {
        let lan = Self::for_tunnels("")?;
        let filled_in = ["[", "address", "publisher_", "subscriber_"]
            .iter()
            .fold(text.to_owned(), |text, prefix| {
                text.replace(&format!("\n# {prefix}"), &format!("\n{prefix}"))
            });
        lan.write("scenario.toml", &filled_in.replace("192.0.2", "198.18.0"));
        Some(lan)
    }

    fn for_tunnels(tests: &str) -> Option<Self> {
        let mut lan = has_tun().then(|| Self::unstarted(tests))??;
        lan.capability = "CAP_NET_ADMIN";
        HOSTS.into_iter().for_each(|host| lan.start(host));
        Some(lan)
    }

    fn unstarted(tests: &str) -> Option<Self> {
        if !in_own_network() {
            return None;
        }
        let workspace = workspace(&format!("name = 'A \"soak\" <script>'{PREAMBLE}{tests}"));
        let lan = Self { workspace, daemons: Default::default(), capability: "" };
        lan.triptime("certs lab alpha bravo charlie", 0);
        shell("mount -t tmpfs run /run; ip link add lan up type bridge");
        shell("ip address add 198.18.0.1/24 dev lan");
        HOSTS.into_iter().for_each(|host| lan.add(host));
        Some(lan)
    }

    fn add(&self, host: &str) {
        let number = 11 + place(host);
        self.triptime(&format!("certs lab {host}"), 0);
        shell(&format!(
            "ip netns add {host}
             ip link add {host} master lan up type veth peer name eth0 netns {host}
             ip -n {host} address add 198.18.0.{number}/24 dev eth0
             ip -n {host} link set eth0 up; ip -n {host} link set lo up
             tc -n {host} qdisc add dev eth0 root tbf rate 100mbit burst 32kb latency 100ms
             cd {}; mkdir -p {host}/state; cp lab/ca.pem lab/crl.pem lab/{host}.* {host}",
            self.workspace.path("").display()
        ));
        let config = fs::read_to_string(root().join("deploy/daemon.toml")).unwrap();
        let config = (config.replace("alpha", host).replace("192.0.2", "198.18.0"))
            .replace(".11\"", &format!(".{number}\""))
            .replace("/var/lib/triptime", "state");
        self.write(&format!("{host}/daemon.toml"), &(config + "listen_first = '100ms'\n"));
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.workspace.path(file)).unwrap()
    }

    fn write(&self, file: &str, text: &str) {
        fs::write(self.workspace.path(file), text).unwrap();
    }

    /// Replaces a part of a host's configuration, which holds from its next start.
    fn configure(&self, host: &str, part: &str, with: &str) {
        let file = format!("{host}/daemon.toml");
        crate::assert_has(&self.read(&file), part);
        self.write(&file, &self.read(&file).replace(part, with));
    }

    /// Starts a host's daemon, with only the capabilities that the unit gives it.
    fn start(&mut self, host: &str) {
        self.stop(host, Signal::SIGTERM);
        let unit = fs::read_to_string(root().join("deploy/triptime.service")).unwrap();
        let given = unit.lines().find_map(|line| line.strip_prefix("CapabilityBoundingSet="));
        let given = given.unwrap().split(' ').chain(self.capability.split_whitespace());
        let given: String =
            given.map(|capability| capability.replace("CAP_", ",+").to_lowercase()).collect();
        let log = self.workspace.path(format!("{host}/daemon.log"));
        let mut command = Command::new("ip");
        command.args(["netns", "exec", host, "unshare", "--time", "--monotonic"]);
        command.arg((37 * (1 + place(host))).to_string());
        command.args(["setpriv", &format!("--bounding-set=-all{given}"), BINARY, "daemon"]);
        command.arg("--config").arg(self.workspace.path(format!("{host}/daemon.toml")));
        command.stderr(File::options().append(true).create(true).open(log).unwrap());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next();
        assert!(ready.is_some(), "{}", self.read(&format!("{host}/daemon.log")));
        self.daemons[place(host)] = Some(child);
    }

    fn stop(&mut self, host: &str, signal: Signal) {
        if let Some(mut child) = self.daemons[place(host)].take() {
            Process(child.id()).signal(signal);
            assert_eq!(child.wait().unwrap().success(), signal == Signal::SIGTERM);
        }
    }

    /// What a daemon has printed, every line of which must be JSON.
    fn said(&self, host: &str) -> Vec<Value> {
        let log = self.read(&format!("{host}/daemon.log"));
        log.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
    }

    fn command(&self, line: &str) -> Command {
        self.workspace.command(&Vec::from_iter(line.split(' ')))
    }

    #[track_caller]
    fn triptime(&self, line: &str, code: i32) -> Printed {
        Printed::of(&mut self.command(line), code)
    }

    /// Starts a soak into `out`, and stays with it.
    fn soak(&self, seconds: u64) -> Child {
        let mut command =
            self.command(&format!("soak scenario.toml --out out --duration {seconds}s"));
        command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }
}

fn bundled() -> String {
    fs::read_to_string(root().join("scenarios/soak.toml")).unwrap()
}

fn place(host: &str) -> usize {
    HOSTS.iter().chain(&[STRANGER]).position(|&listed| listed == host).unwrap()
}

fn shell(lines: &str) -> String {
    stdout_of(Command::new("sh").args(["-ec", lines]))
}

#[track_caller]
fn finish(runner: Child, code: i32) -> Printed {
    Printed::expecting(&runner.wait_with_output().unwrap(), code)
}
