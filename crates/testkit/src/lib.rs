//! What the tests share: independent peers, the corpus and property-test settings.
//!
//! A test whose peer or corpus is absent says so on the terminal and passes. With `CI` set, it
//! fails. `cargo xtask test --fast` treats every peer, the corpus and namespaces as absent.

pub mod keys;
pub mod run;
pub mod station;
pub mod tshark;
pub mod uml;

use std::env;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use proptest::test_runner::{Config, RngSeed};

/// Property tests try the same cases on every run.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(61850), failure_persistence: None, ..Config::default() }
}

/// The repository's root.
pub fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The folder of public captures and logs that `TRIPTIME_CORPUS` names.
pub fn corpus() -> Option<PathBuf> {
    unless_fast()?;
    let folder = env::var_os("TRIPTIME_CORPUS").map(PathBuf::from).filter(|path| path.is_dir());
    folder.or_else(|| absent("TRIPTIME_CORPUS does not name the corpus folder"))
}

/// A command that runs one of the scripts in `tests/peers`, with the packages they need.
pub fn python_peer(script: &str) -> Option<Command> {
    unless_fast()?;
    let Some(python) = env::var_os("TRIPTIME_PYTHON") else {
        return absent("TRIPTIME_PYTHON is not set; `cargo xtask test` sets it");
    };
    let mut command = Command::new(python);
    command.arg(root().join("tests/peers").join(script));
    Some(command)
}

/// The build of libiec61850 that the product will load.
pub fn libiec61850() -> Option<PathBuf> {
    unless_fast()?;
    env::var_os("LIBIEC61850_PATH")
        .map(PathBuf::from)
        .or_else(|| absent("LIBIEC61850_PATH is not set; `cargo xtask test` sets it"))
}

/// A command that runs `program`, if that is installed.
pub fn installed(program: &str) -> Option<Command> {
    unless_fast()?;
    match Command::new(program).arg("--version").output() {
        Ok(_) => Some(Command::new(program)),
        Err(_) => absent(&format!("{program} is not installed")),
    }
}

/// Whether this user may make a TUN device, in a network of its own.
pub fn has_tun() -> bool {
    let tun = std::fs::File::options().read(true).write(true).open("/dev/net/tun");
    tun.ok().or_else(|| absent("/dev/net/tun is closed to this user")).is_some()
}

/// Whether strongSwan is installed, and may open the TUN device that its own ESP needs.
pub fn has_strongswan() -> bool {
    let charon = Path::new("/usr/lib/ipsec/charon").exists().then_some(());
    charon.or_else(|| absent("strongSwan is not installed")).is_some() && has_tun()
}

/// Runs `command`, which must succeed, and returns its standard output.
pub fn stdout_of(command: &mut Command) -> String {
    let output = command.output().expect("the command starts");
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{stderr}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Whether the calling test has a network of its own, with only `lo`, and its own mounts and
/// processes, none of which outlives it. If not, it has now been run again so, and has passed.
pub fn in_own_network() -> bool {
    const MARK: &str = "TRIPTIME_IN_OWN_NETWORK";
    if env::var_os(MARK).is_some() {
        return true;
    }
    if unless_fast().is_none() {
        return false;
    }
    let (thread, mut again) = (std::thread::current(), Command::new("unshare"));
    again.args(["--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc"]);
    again.args(["sh", "-c", "ip link set lo up && exec \"$@\"", "sh"]);
    again.arg(env::current_exe().expect("the test's own binary")).env(MARK, "1");
    let printed = stdout_of(again.args([
        "--exact",
        "--include-ignored",
        "--nocapture",
        thread.name().expect("a test's name"),
    ]));
    assert!(printed.contains("1 passed"), "{printed}");
    false
}

/// Reports that the calling test is left out, if only the fast tests are to run.
pub(crate) fn unless_fast() -> Option<()> {
    env::var_os("TRIPTIME_FAST").map_or(Some(()), |_| absent("it is not a fast test"))
}

/// Reports that the calling test cannot run here.
pub fn absent<T>(why: &str) -> Option<T> {
    assert!(env::var_os("CI").is_none(), "CI must not skip a test: {why}");
    let thread = std::thread::current();
    // The test harness hides `eprintln!` from a passing test, but not a direct write.
    writeln!(std::io::stderr(), "SKIPPED {}: {why}", thread.name().unwrap_or("a test")).ok();
    None
}
