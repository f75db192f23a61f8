//! A static binary for an ARM board, which needs nothing installed there.

use std::fs;

use anyhow::{Context, Result, ensure};

use crate::licences;
use crate::shell::{cargo, command, output, run, target, works};

/// A kind of board, by the names that users, Rust and Debian have for it.
struct Board {
    architecture: &'static str,
    rust_target: &'static str,
    tool_prefix: &'static str,
    debian_architecture: &'static str,
    emulator: &'static str,
    has_thumb_code: bool,
}

const BOARDS: [Board; 2] = [
    Board {
        architecture: "aarch64",
        rust_target: "aarch64-unknown-linux-gnu",
        tool_prefix: "aarch64-linux-gnu",
        debian_architecture: "arm64",
        emulator: "qemu-aarch64",
        has_thumb_code: false,
    },
    Board {
        architecture: "armv7",
        rust_target: "armv7-unknown-linux-gnueabihf",
        tool_prefix: "arm-linux-gnueabihf",
        debian_architecture: "armhf",
        emulator: "qemu-arm",
        has_thumb_code: true,
    },
];

const C_LIBRARY: &str = "This binary also holds the GNU C Library, under the GNU LGPL 2.1 or later. \
To link it with another version of that library, build it again from triptime's source.\n\n";

/// Builds `target/dist/triptime-ARCHITECTURE`, with its licences beside it.
pub(crate) fn dist(wanted: &str) -> Result<()> {
    let Board {
        architecture,
        rust_target,
        tool_prefix,
        debian_architecture,
        emulator,
        has_thumb_code,
    } = BOARDS
        .iter()
        .find(|board| [board.architecture, board.rust_target].contains(&wanted))
        .context("--target is aarch64 or armv7")?;
    let compiler = format!("{tool_prefix}-gcc");
    ensure!(
        works(command(&compiler, "--version")),
        "{compiler} is missing. On Debian, run: sudo apt install gcc-{tool_prefix} libc6-dev-{debian_architecture}-cross"
    );
    run(command("rustup", "target add").arg(rust_target))?;

    // In a static binary with over 16 MB of Thumb code, GNU ld 2.40 sends far calls of memcpy to the
    // wrong address. Rust's own linker does not.
    let rusts_linker = format!(
        "-Clink-arg=-B{}/../bin/gcc-ld",
        output(&mut command("rustc", "--print target-libdir"))?
    );
    let linker_flags = if *has_thumb_code {
        vec!["-Clink-arg=-fuse-ld=lld".into(), rusts_linker]
    } else {
        Vec::new()
    };

    let setting = format!("CARGO_TARGET_{}", rust_target.to_uppercase().replace('-', "_"));
    run(cargo("rustc --release --locked --package triptime --bin triptime --target")
        .arg(rust_target)
        .arg("--target-dir")
        .arg(target()?)
        .arg("--")
        .args(linker_flags)
        // This variable would take the place of the target's own flags.
        .env_remove("RUSTFLAGS")
        .env(format!("{setting}_LINKER"), &compiler)
        .env(format!("{setting}_RUSTFLAGS"), "-C target-feature=+crt-static"))?;

    let folder = target()?.join("dist");
    fs::create_dir_all(&folder)?;
    let binary = folder.join(format!("triptime-{architecture}"));
    run(command(format!("{tool_prefix}-strip"), "-o")
        .arg(&binary)
        .arg(target()?.join(rust_target).join("release/triptime")))?;
    if works(command(emulator, "--version")) {
        run(command(emulator, "").arg(&binary).arg("--version"))
            .context("the binary does not start")?;
    }
    fs::write(binary.with_extension("copyright"), C_LIBRARY.to_owned() + &licences::notices()?)?;
    println!("{}", binary.display());
    Ok(())
}
