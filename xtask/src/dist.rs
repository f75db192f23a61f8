//! A tarball and a Debian package for this host's architecture. Both hold the same tree.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::shell::{build, command, output, root, run, target, works};
use crate::{board, licences};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The pages link to each other by these paths.
const DOCUMENTS: &str = "README.md CHANGELOG.md SECURITY.md LICENSE-APACHE LICENSE-MIT docs";

pub(crate) fn dist(arguments: &[OsString]) -> Result<()> {
    let is_dev = match arguments {
        [] => false,
        [flag] if flag == "--dev" => true,
        [flag, board] if flag == "--target" => return board::dist(&board.to_string_lossy()),
        _ => bail!("dist takes --dev, or --target with aarch64 or armv7"),
    };
    let (binary, folder) = (build(root(), is_dev, "--locked")?, target()?.join("dist"));
    let (package, name) =
        (folder.join("package"), format!("triptime-{VERSION}-{}-linux", std::env::consts::ARCH));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let tree = folder.join(&name);
    stage(&binary, &tree)?;
    let tarball = folder.join(format!("{name}.tar.gz"));
    run(command("tar", "--create --gzip --sort=name --owner=0 --group=0 --numeric-owner --file")
        .arg(&tarball)
        .arg(&name)
        .current_dir(&folder))?;
    println!("{}", tarball.display());

    fs::create_dir(&package)?;
    fs::rename(tree, package.join("usr"))?;
    if works(command("dpkg-shlibdeps", "--version")) {
        debian(&package, &folder)?;
    } else {
        eprintln!("NO DEBIAN PACKAGE: that takes dpkg-dev");
    }
    Ok(fs::remove_dir_all(package)?)
}

/// Lays out what goes under `/usr` or `/usr/local`.
fn stage(binary: &Path, tree: &Path) -> Result<()> {
    let put = |path: &str, content: &[u8]| {
        let path = tree.join(path);
        fs::create_dir_all(path.parent().context("no folder")?)?;
        anyhow::Ok(fs::write(path, content)?)
    };
    let generated = |arguments: &str| anyhow::Ok(output(&mut command(binary, arguments))? + "\n");
    for (path, arguments) in [
        ("share/bash-completion/completions/triptime", "completions bash"),
        ("share/fish/vendor_completions.d/triptime.fish", "completions fish"),
        ("share/zsh/site-functions/_triptime", "completions zsh"),
        ("share/triptime/scenario.schema.json", "schema"),
    ] {
        put(path, generated(arguments)?.as_bytes())?;
    }
    for (folder, file) in [
        ("lib/systemd/system", "triptime.service"),
        ("share/triptime", "daemon.toml"),
        ("share/triptime", "grafana.json"),
    ] {
        put(&format!("{folder}/{file}"), &fs::read(root().join("deploy").join(file))?)?;
    }
    put("share/doc/triptime/copyright", licences::notices()?.as_bytes())?;
    run(command("cp", &format!("--recursive {DOCUMENTS}")).arg(tree.join("share/doc/triptime")))?;

    let pages = tree.join("share/man/man1");
    fs::create_dir_all(&pages)?;
    run(command(binary, "man-pages").arg(&pages))?;
    run(command("gzip", "--best --no-name --recursive").arg(&pages))?;
    run(command("install", "-D --strip").arg(binary).arg(tree.join("bin/triptime")))?;
    // Whatever the umask made of them.
    run(command("chmod", "--recursive u=rwX,go=rX").arg(tree))
}

fn debian(package: &Path, folder: &Path) -> Result<()> {
    let zsh = package.join("usr/share/zsh");
    fs::rename(zsh.join("site-functions"), zsh.join("vendor-completions"))?;

    // dpkg-shlibdeps wants to stand in a source package.
    let (source, control) = (package.join("debian"), package.join("DEBIAN"));
    fs::create_dir(&source)?;
    fs::write(source.join("control"), "")?;
    let libraries = output(command("dpkg-shlibdeps", "-O usr/bin/triptime").current_dir(package))?;
    fs::remove_dir_all(source)?;

    let architecture = output(&mut command("dpkg", "--print-architecture"))?;
    let size = output(command("du", "--summarize -k usr").current_dir(package))?;
    run(command("cp", "--recursive deploy/debian").arg(&control))?;
    let fields = fs::read_to_string(control.join("control"))?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", &architecture)
        .replace("@SIZE@", size.trim_end_matches("\tusr"))
        .replace("@LIBRARIES@", libraries.trim_start_matches("shlibs:Depends="));
    fs::write(control.join("control"), fields)?;
    run(command("chmod", "--recursive u=rwX,go=rX").arg(package))?;
    let file = folder.join(format!("triptime_{VERSION}_{architecture}.deb"));
    output(command("dpkg-deb", "--root-owner-group -Zgzip --build").arg(package).arg(&file))?;
    println!("{}", file.display());
    Ok(())
}
