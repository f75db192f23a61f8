//! A daemon on its own, and callers that are not the runner.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};

use nix::sys::signal::Signal;
use triptime_control::{Client, Placing, Request, Role, VERSION};
use triptime_testkit::run::{Printed, Workspace};
use triptime_transport::Setup;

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
        Client::connect("test", &self.workspace.path("triptime.sock")).await.unwrap()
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

fn begin(peer: Option<&str>) -> Request {
    let placing = Placing { cpu: triptime_sys::cpu::cores().unwrap()[0][0], shared: false };
    Request::Begin { placing, peers: peer.into_iter().map(Into::into).collect() }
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
        },
    )
}

#[tokio::test]
async fn a_daemon_does_only_what_its_configuration_allows() {
    let daemon = Daemon::start();
    let mut client = daemon.connect().await;
    assert_has(&refusal(&mut client, begin(Some("./triptime.sock"))).await, "has no peer");
    client.order(&begin(None)).await.unwrap();
    assert_has(&refusal(&mut client, open(r#""size": 64"#)).await, "no interface was assigned");
    assert_has(&refusal(&mut client, open(r#""size": 9000"#)).await, "`size` cannot be 9000");
    assert_has(
        &refusal(&mut client, open(r#""novelty": 1"#)).await,
        "does not know the key `novelty`",
    );
    assert_has(&refusal(&mut daemon.connect().await, begin(None)).await, "busy with another test");
}

#[test]
fn a_daemon_refuses_an_interface_that_a_real_device_might_hear() {
    let workspace = workspace("socket = 'a.sock'\ninterfaces = ['lo']");
    let printed = Printed::of(&mut workspace.command(&["daemon", "--config", "scenario.toml"]), 4);
    assert_has(&printed.stderr, "can open a breaker");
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
    daemon.connect().await.order(&begin(None)).await.unwrap();

    Process(daemon.child.id()).signal(Signal::SIGTERM);
    assert!(daemon.child.wait().unwrap().success());
    assert!(!fs::exists(daemon.workspace.path("triptime.sock")).unwrap());
}
