//! Runs a scenario through a built binary, as a user would.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// A folder that holds `scenario.toml`, and `out` once it has been run.
pub struct Workspace {
    binary: PathBuf,
    folder: TempDir,
    takes_turns: bool,
}

impl Workspace {
    /// Writes `scenario` into a new folder.
    pub fn new(binary: impl Into<PathBuf>, scenario: impl AsRef<[u8]>) -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        fs::write(folder.path().join("scenario.toml"), scenario).expect("a writable folder");
        Self { binary: binary.into(), folder, takes_turns: true }
    }

    /// For a run that mostly sleeps: it neither waits for other runs' cores nor keeps them waiting.
    #[must_use]
    pub fn beside_others(self) -> Self {
        Self { takes_turns: false, ..self }
    }

    pub(crate) fn binary(&self) -> &Path {
        &self.binary
    }

    /// The path of `name` in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The binary with these arguments, to be started in the folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command =
            Command::new(if self.takes_turns { &self.binary } else { Path::new("unshare") });
        if !self.takes_turns {
            // Claims on cores hold within a network namespace.
            command.args(["--map-root-user", "--net"]).arg(&self.binary);
        }
        // Slow keys are kept between test runs, but not in the user's own cache.
        command.env("XDG_CACHE_HOME", crate::root().join("target/cache"));
        command.current_dir(self.folder.path()).args(arguments);
        command
    }

    /// A command that is killed if it takes more than so many MiB of memory, or 30 s of the processor.
    pub fn capped(&self, mebibytes: u64, arguments: &[&str]) -> Command {
        let mut command = Command::new("prlimit");
        command.args([format!("--data={}", mebibytes << 20), "--cpu=30".into()]).arg(&self.binary);
        command.current_dir(self.folder.path()).args(arguments);
        command
    }

    /// The command that runs the scenario into `out`.
    pub fn run_command(&self, flags: &[&str]) -> Command {
        self.command(&[&["run", "scenario.toml", "--out", "out"], flags].concat())
    }

    /// Runs the scenario, checks the exit code and returns what was printed.
    #[track_caller]
    pub fn run(&self, flags: &[&str], code: i32) -> Printed {
        Printed::of(&mut self.run_command(flags), code)
    }

    /// `results.json`, after checking that every ledger in it balances.
    pub fn results(&self) -> Value {
        let text = fs::read(self.path("out/results.json")).expect("results.json was written");
        let results: Value = serde_json::from_slice(&text).expect("results.json is JSON");
        for cell in results["cells"].as_array().expect("a list of cells") {
            let count = |name| number(&cell["ledger"][name]);
            let parts = ["on_time", "late", "rejected", "lost", "unsent"].map(count);
            assert_eq!(count("scheduled"), parts.iter().sum::<u64>(), "{cell}");
        }
        results
    }

    /// The cells of [`Self::results`].
    pub fn cells(&self) -> Vec<Value> {
        serde_json::from_value(self.results()["cells"].take()).expect("a list of cells")
    }

    /// The file that a field of `results.json` names.
    pub fn output(&self, field: &Value) -> PathBuf {
        self.path("out").join(field.as_str().expect("a file name"))
    }
}

/// What a finished command printed.
pub struct Printed {
    /// Its results.
    pub stdout: String,
    /// Its progress and errors.
    pub stderr: String,
}

impl Printed {
    /// Runs `command` and checks its exit code.
    #[track_caller]
    pub fn of(command: &mut Command, code: i32) -> Self {
        Self::expecting(&command.output().expect("the binary starts"), code)
    }

    /// Checks the exit code of a command that has ended.
    #[track_caller]
    pub fn expecting(output: &Output, code: i32) -> Self {
        let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        assert_eq!(output.status.code(), Some(code), "{stdout}\n{stderr}");
        Self { stdout, stderr }
    }
}

/// A JSON field that must be a count.
#[track_caller]
pub fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("{value} is not a count"))
}

/// How many of a cell's messages arrived, whether or not this host was quiet enough for the
/// deadline.
pub fn delivered(cell: &Value) -> u64 {
    number(&cell["ledger"]["on_time"]) + number(&cell["ledger"]["late"])
}
