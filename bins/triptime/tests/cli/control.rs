//! A daemon on its own, and callers that are not the runner.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;
use triptime_control::{
    Assignment, Client, CpuAssignment, DaemonAddress, JobId, Peer, Request, VERSION,
};
use triptime_measure::{Core, ThreadRole};
use triptime_plugin::{JobNetwork, Role, Setup};
use triptime_testkit::run::{Printed, Workspace};

use crate::processes::Process;
use crate::{assert_has, workspace};

struct Daemon {
    workspace: Workspace,
    child: Child,
}

impl Daemon {
    fn start() -> Self {
        let workspace = workspace("");
        let mut child = workspace
            .command(&["daemon"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { workspace, child }
    }

    async fn connect(&self) -> Client {
        Client::connect("test", &DaemonAddress::Socket(self.workspace.path("triptime.sock")))
            .await
            .unwrap()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

async fn refusal(client: &mut Client, request: Request) -> String {
    client.order(&request).await.unwrap_err().to_string()
}

fn begin(owner: u64, interface: Option<&str>, peer: Option<&str>) -> Request {
    Request::Begin(Assignment {
        id: JobId { owner, number: 1 },
        cpu_assignment: CpuAssignment { cpu: None, shared: false },
        network: JobNetwork {
            interfaces: Vec::from_iter(interface.map(Into::into)),
            ..JobNetwork::default()
        },
        peers: Vec::from_iter(peer.map(|name| Peer {
            name: name.into(),
            address: None,
            job: 2,
            role: ThreadRole::Subscriber(0),
            core: Core::default(),
        })),
    })
}

fn open(more: &str) -> Request {
    let params = format!(
        r#"{{ "transport": "ethernet", "pattern": "one-way", "wait": "block", "deadline": "3ms",
              "destination": "01-0C-CD-01-01-FE", {more} }}"#
    );
    Request::Open(
        Role::Publisher,
        Setup {
            subscriber: 0,
            stream: 0,
            params: serde_json::from_str(&params).unwrap(),
            credentials: Default::default(),
            export_keys: false,
            view: None,
        },
    )
}

#[tokio::test]
async fn a_frame_or_a_job_past_its_limit_is_refused_within_2_gibibytes() {
    let daemon = Daemon::start();
    let mut stream = UnixStream::connect(daemon.workspace.path("triptime.sock")).unwrap();
    stream
        .write_all(
            &[[0, 0, 0, 1, VERSION as u8].as_slice(), &((32u32 << 20) + 1).to_be_bytes()].concat(),
        )
        .unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();

    let mut clients = Vec::new();
    for number in 0..=256 {
        let Request::Begin(assignment) = begin(1, None, None) else { unreachable!() };
        let request = Request::Begin(Assignment { id: JobId { owner: 1, number }, ..assignment });
        let mut client = daemon.connect().await;
        match number {
            256 => assert_has(&refusal(&mut client, request).await, "limit of 256 jobs"),
            _ => client.order(&request).await.unwrap(),
        }
        clients.push(client);
    }
    let peak =
        triptime_sys::host::field(&format!("/proc/{}/status", daemon.child.id()), "VmHWM").unwrap();
    assert!(peak.trim_end_matches(" kB").parse::<u64>().unwrap() < 2 << 20, "{peak}");
}

#[test]
fn a_mistake_in_the_configuration_is_named_and_nothing_listens() {
    for (config, cause) in [
        ("[allow]\ninterface = ['eth0']", "unknown field `interface`"),
        ("[allow]\naddresses = ['10.1']", "\"10.1\" is no MAC address, IP address or network"),
        ("listen = '127.0.0.1:7850'", "`listen` and `name` go together"),
        ("listen = '127.0.0.1:7850'\nname = 'alpha'", "ca.pem, which `triptime certs lab` writes"),
        ("clock_bound = 'soon'", "clock_bound"),
    ] {
        let workspace = workspace(config).beside_others();
        let daemon = ["daemon", "--config", "scenario.toml"];
        assert_has(&Printed::of(&mut workspace.command(&daemon), 2).stderr, cause);
    }
}

mod offline {
    use super::*;

    #[tokio::test]
    async fn a_daemon_without_a_configuration_sends_nothing_and_opens_no_path_that_a_caller_names()
    {
        let daemon = Daemon::start();
        let mut client = daemon.connect().await;
        for (request, cause) in [
            (begin(1, None, Some("./triptime.sock")), "has no peer"),
            (begin(1, Some("lo"), None), "lo is not in `allow.interfaces`"),
        ] {
            assert_has(&refusal(&mut client, request).await, cause);
        }
        client.order(&begin(1, None, None)).await.unwrap();
        for (more, cause) in [
            (r#""size": 64, "rate": 1"#, "not in `allow.groups`"),
            (r#""size": 9000"#, "`size` cannot be 9000"),
            (r#""novelty": 1"#, "does not know the key `novelty`"),
        ] {
            assert_has(&refusal(&mut client, open(more)).await, cause);
        }
        let second = refusal(&mut daemon.connect().await, begin(2, None, None)).await;
        assert_has(&second, "busy with another test");
    }

    #[tokio::test]
    async fn another_version_or_garbage_is_dropped_and_the_daemon_goes_on() {
        let mut daemon = Daemon::start();
        for greeting in [&[0, 0, 0, 1, VERSION as u8 + 1][..], b"GET / HTTP/1.1\r\n\r\n"] {
            let (mut stream, mut answer) =
                (UnixStream::connect(daemon.workspace.path("triptime.sock")).unwrap(), Vec::new());
            stream.write_all(greeting).unwrap();
            stream.read_to_end(&mut answer).unwrap();
            assert_eq!(answer, [0, 0, 0, 1, VERSION as u8]);
        }
        daemon.connect().await.order(&begin(1, None, None)).await.unwrap();

        Process(daemon.child.id()).signal(Signal::SIGTERM);
        assert!(daemon.child.wait().unwrap().success());
        assert!(!fs::exists(daemon.workspace.path("triptime.sock")).unwrap());
    }
}
