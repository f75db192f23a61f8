//! User-mode Linux: a kernel with ESP, AH and MACsec, as a process. It is far too slow to time anything.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::absent;
use crate::run::Workspace;

const KERNEL: &str = "/usr/bin/linux.uml";
const MODULES: &str = "/usr/lib/uml/modules";

/// The guest sees the host's files, and can write only to its folder. It has no network device.
const INIT: &str = r#"#!/bin/sh
cd "$(dirname "$0")"
mount -t hostfs -o "$PWD" none "$PWD" && cd "$PWD"
mount -t proc proc /proc
mount -t sysfs sysfs /sys
echo "$PWD/modprobe" > /proc/sys/kernel/modprobe
./modprobe ipv6
sh ./command > printed 2>&1
echo $? > code
sync
echo o > /proc/sysrq-trigger
sleep 10
"#;
const MODPROBE: &str = r#"#!/bin/sh
exec /sbin/modprobe --dirname "$(dirname "$0")" "$@"
"#;

/// An installed guest kernel.
pub struct Uml(());

impl Uml {
    /// Finds Debian's.
    pub fn find() -> Option<Self> {
        crate::unless_fast()?;
        Path::new(KERNEL)
            .exists()
            .then_some(Self(()))
            .or_else(|| absent("user-mode-linux is not installed"))
    }

    /// Boots, runs the workspace's scenario into `out`, and checks the exit code.
    #[track_caller]
    pub fn run(&self, workspace: &Workspace, code: i32) {
        let command = format!(
            "'{}' run scenario.toml --out out --capture --export-keys",
            workspace.binary().display()
        );
        self.boot(&workspace.path(""), &command, code);
    }

    /// Boots, runs a shell command in a folder, and checks its exit code.
    #[track_caller]
    pub fn boot(&self, folder: &Path, command: &str, code: i32) {
        for (name, text) in [("init", INIT), ("modprobe", MODPROBE), ("command", command)] {
            fs::write(folder.join(name), text).expect("a writable folder");
            fs::set_permissions(folder.join(name), PermissionsExt::from_mode(0o755))
                .expect("our own file");
        }
        fs::create_dir(folder.join("lib")).expect("a first run");
        std::os::unix::fs::symlink(MODULES, folder.join("lib/modules")).expect("a first run");

        let mut command = Command::new("timeout");
        command.args([
            "600",
            KERNEL,
            "mem=1G",
            "rootfstype=hostfs",
            "rootflags=/",
            "ro",
            "quiet",
            "con=null",
            "con0=null,fd:1",
        ]);
        command.arg(format!("uml_dir={}", folder.join("").display()));
        command.arg(format!("init={}", folder.join("init").display()));
        // Its memory is a file there, and /dev/shm is small in a container.
        command.env("TMPDIR", folder.join(""));
        let console = command.stdin(Stdio::null()).output().expect("the guest starts");

        let read = |name| fs::read_to_string(folder.join(name)).unwrap_or_default();
        assert_eq!(
            read("code").trim(),
            code.to_string(),
            "{}\n{}",
            read("printed"),
            String::from_utf8_lossy(&console.stdout)
        );
    }
}
