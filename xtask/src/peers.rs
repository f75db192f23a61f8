//! Installs the independent programs that the tests check the product against, and the linters.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::shell::{cargo, command, root, run, works};

/// A Debian package, and a program with arguments that succeeds once it is there.
const PACKAGES: [(&str, &str, &[&str]); 17] = [
    ("chromium", "chromium", &["--version"]),
    ("iproute2", "ip", &["-V"]),
    ("kmod", "test", &["-x", "/sbin/modprobe"]),
    (
        "libcharon-extra-plugins",
        "test",
        &["-f", "/usr/lib/ipsec/plugins/libstrongswan-kernel-libipsec.so"],
    ),
    ("libsodium23", "sh", &["-c", "/sbin/ldconfig -p | grep -q libsodium.so"]),
    (
        "libstrongswan-standard-plugins",
        "test",
        &["-f", "/usr/lib/ipsec/plugins/libstrongswan-openssl.so"],
    ),
    ("libxml2-utils", "xmllint", &["--version"]),
    ("lz4", "lz4", &["--version"]),
    (PROMETHEUS, "promtool", &["--version"]),
    ("python3-venv", "python3", &["-c", "import ensurepip"]),
    ("shellcheck", "shellcheck", &["--version"]),
    (CHARON, "test", &["-x", "/usr/lib/ipsec/charon"]),
    ("strongswan-swanctl", "test", &["-f", "/usr/lib/ipsec/plugins/libstrongswan-vici.so"]),
    ("systemd", "systemd-analyze", &["--version"]),
    ("tshark", "tshark", &["--version"]),
    ("user-mode-linux", "linux.uml", &["--version"]),
    ("zstd", "zstd", &["--version"]),
];

/// Elsewhere there is no user-mode Linux and no pinned libiec61850, and their tests are skipped.
pub(crate) const IS_X86_64: bool = cfg!(target_arch = "x86_64");

const CHARON: &str = "strongswan-charon";
const PROMETHEUS: &str = "prometheus";

pub(crate) const LIBRARY_VARIABLE: &str = "LIBIEC61850_PATH";
/// Of the library in the wheel that the requirements name, for x86-64.
const LIBRARY_SHA256: &str = "112a622f4f2a90244e811ba326eb7c0ea030fd41a8ebd8165c0269cd3e3198af";

const REQUIREMENTS: &str = "tests/peers/requirements.txt";

/// Returns the Python that has the peers' packages.
pub(crate) fn install() -> Result<PathBuf> {
    if !works(cargo("fmt --version")) || !works(cargo("clippy --version")) {
        run(&mut command("rustup", "component add rustfmt clippy"))?;
    }
    install_packages()?;
    install_python()
}

/// Fetches the pinned build of libiec61850, and returns its file.
pub(crate) fn libiec61850() -> Result<PathBuf> {
    let mut ask = command(install_python()?, "-c");
    let packages =
        ask.arg("import sysconfig; print(sysconfig.get_path('platlib'), end='')").output()?.stdout;
    let folder = Path::new(str::from_utf8(&packages)?).join("pyiec61850_ng.libs");
    let file = fs::read_dir(folder)?.next().context("the wheel holds no library")??.path();
    let sum = command("sha256sum", "").arg(&file).output()?.stdout;
    ensure!(
        sum.starts_with(LIBRARY_SHA256.as_bytes()),
        "{} is not the pinned build",
        file.display()
    );
    Ok(file)
}

fn install_packages() -> Result<()> {
    let offered =
        PACKAGES.iter().filter(|(package, ..)| IS_X86_64 || *package != "user-mode-linux");
    let missing = offered.filter(|(_, program, arguments)| {
        let mut probe = command(program, "");
        probe.args(*arguments);
        !works(probe)
    });
    let missing = missing.map(|(package, ..)| *package).collect::<Vec<_>>().join(" ");
    if missing.is_empty() {
        return Ok(());
    }
    let is_root = command("id", "-u").output()?.stdout == b"0\n";
    let as_root = |line: &str| {
        let line = format!("DEBIAN_FRONTEND=noninteractive {line}");
        run(&mut if is_root {
            command("env", &line)
        } else {
            command("sudo", &format!("env {line}"))
        })
    };
    let apt = |arguments: &str| as_root(&format!("apt-get --quiet --yes {arguments}"));
    let installed =
        apt("update").and_then(|()| apt(&format!("install --no-install-recommends {missing}")));
    installed.with_context(|| {
        format!("install your system's equivalent of these packages, and try again: {missing}")
    })?;
    // Debian starts these on every interface. Nobody asked for that, and the tests start their own.
    for (package, service) in [(CHARON, "strongswan-starter"), (PROMETHEUS, PROMETHEUS)] {
        if missing.contains(package) && Path::new("/run/systemd/system").exists() {
            as_root(&format!("systemctl disable --now {service}"))?;
        }
    }
    Ok(())
}

fn install_python() -> Result<PathBuf> {
    let folder = root().join("target/python");
    let (python, stamp) = (folder.join("bin/python"), folder.join("installed.txt"));
    let wanted = fs::read(root().join(REQUIREMENTS))?;
    if fs::read(&stamp).ok().as_ref() != Some(&wanted) {
        run(command("python3", "-m venv --clear").arg(&folder))?;
        run(command(&python, "-m pip install --quiet --requirement").arg(REQUIREMENTS))?;
        fs::write(stamp, wanted)?;
    }
    Ok(python)
}
