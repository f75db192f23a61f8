//! Watching the processes of a run that a test started.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use triptime_testkit::run::{Printed, Workspace};

/// Long enough to wait out other tests' turns on the cores.
const LIMIT: Duration = Duration::from_secs(300);

#[track_caller]
pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < LIMIT, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Process(pub(crate) u32);

impl Process {
    pub(crate) fn status(self, field: &str) -> Option<String> {
        triptime_sys::host::field(&format!("/proc/{}/status", self.0), field)
    }

    pub(crate) fn is_gone(self) -> bool {
        self.status("State").is_none_or(|state| state.starts_with('Z'))
    }

    pub(crate) fn signal(self, signal: Signal) {
        kill(Pid::from_raw(self.0.cast_signed()), signal).unwrap();
    }

    pub(crate) fn descendants(self) -> Vec<Self> {
        let all = fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let children =
            all.map(Self).filter(|process| process.status("PPid") == Some(self.0.to_string()));
        children.flat_map(|child| [vec![child], child.descendants()].concat()).collect()
    }
}

/// A run in the background. It is killed if the test fails.
pub(crate) struct Background<'a> {
    workspace: &'a Workspace,
    runner: Option<Child>,
    pub(crate) process: Process,
}

impl<'a> Background<'a> {
    /// Its temporary folder is the workspace's `tmp`.
    pub(crate) fn start(workspace: &'a Workspace) -> Self {
        fs::create_dir(workspace.path("tmp")).unwrap();
        let mut command = workspace.run_command(&[]);
        command.env("TMPDIR", workspace.path("tmp")).process_group(0);
        let runner = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { workspace, process: Process(runner.id()), runner: Some(runner) }
    }

    /// Waits until the cell has logged so many stretches, or seconds of a long one.
    pub(crate) fn wait_for(&self, cell: &str, intervals: usize) {
        let log = self.workspace.path(format!("out/histograms/{cell}.hlog"));
        wait_until("the cell is running", || {
            assert!(!self.process.is_gone(), "the run has ended");
            fs::read_to_string(&log).is_ok_and(|log| log.matches("HIST").count() >= intervals)
        });
    }

    pub(crate) fn lab(&self) -> Vec<Process> {
        self.process.descendants()
    }

    pub(crate) fn daemon(&self, name: &str) -> Process {
        let is_it = |process: &Process| {
            fs::read_to_string(format!("/proc/{}/cmdline", process.0))
                .is_ok_and(|command_line| command_line.contains(&format!("{name}.toml")))
        };
        self.lab().into_iter().find(is_it).unwrap()
    }

    /// As a terminal does it: to the whole foreground group.
    pub(crate) fn press_ctrl_c(&self) {
        killpg(Pid::from_raw(self.process.0.cast_signed()), Signal::SIGINT).unwrap();
    }

    #[track_caller]
    pub(crate) fn finish(mut self, code: i32) -> Printed {
        wait_until("the run ends", || self.process.is_gone());
        Printed::expecting(&self.runner.take().unwrap().wait_with_output().unwrap(), code)
    }
}

impl Drop for Background<'_> {
    fn drop(&mut self) {
        if let Some(mut runner) = self.runner.take() {
            runner.kill().ok();
            runner.wait().ok();
        }
    }
}
