//! The single-threaded process that enters the namespaces and starts init in them.

use std::process::Command;
use std::{env, fs};

use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{getegid, geteuid};
use triptime_sys::host;

use crate::plan::Event;
use crate::{Error, INIT_COMMAND, Result, remedy};

/// The hidden subcommand that calls [`hold`].
pub const HOLDER_COMMAND: &str = "lab-holder";

/// CAP_NET_ADMIN, CAP_NET_RAW and CAP_SYS_ADMIN.
const NEEDED_CAPABILITIES: u64 = 1 << 12 | 1 << 13 | 1 << 21;

/// Runs init in a private folder, and returns when it has ended. No thread may have been started.
pub fn hold(namespaces: bool) {
    if let Err(why) = run_init(namespaces) {
        Event::Refused(format!("{why}")).tell();
    }
}

fn run_init(namespaces: bool) -> Result<()> {
    let mut init = Command::new(env::current_exe()?);
    init.arg(INIT_COMMAND);
    let _removed_on_return = if namespaces {
        enter_namespaces().map_err(|why| Error::Broken(format!("{why}. {}", remedy())))?;
        None
    } else {
        let mut builder = tempfile::Builder::new();
        builder
            .prefix("triptime-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.tempdir().map_err(Error::step("making the lab's folder"))?;
        env::set_current_dir(&folder)?;
        Some(folder)
    };
    init.status().map_err(Error::step("starting the lab's init"))?;
    Ok(())
}

fn enter_namespaces() -> Result<()> {
    // Root goes without a user namespace, in which it could not read other users' files.
    let held = host::field("/proc/self/status", "CapEff")
        .and_then(|mask| u64::from_str_radix(&mask, 16).ok());
    if !geteuid().is_root()
        || held.is_none_or(|held| held & NEEDED_CAPABILITIES != NEEDED_CAPABILITIES)
    {
        let (user, group) = (geteuid(), getegid());
        unshare(CloneFlags::CLONE_NEWUSER).map_err(Error::step("cannot make a user namespace"))?;
        let maps = [
            ("setgroups", "deny".to_owned()),
            ("uid_map", format!("0 {user} 1")),
            ("gid_map", format!("0 {group} 1")),
        ];
        for (file, content) in maps {
            fs::write(format!("/proc/self/{file}"), content)
                .map_err(Error::step("cannot use a user namespace"))?;
        }
    }
    unshare(CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWPID)
        .map_err(Error::step("cannot make mount, network and PID namespaces"))?;
    enter_private_folder().map_err(Error::step("cannot mount the lab's folder"))
}

/// Makes the working directory a tmpfs that is mounted nowhere. It hides nothing, and vanishes with
/// the last process that stands in it.
fn enter_private_folder() -> Result<()> {
    const NONE: Option<&str> = None;
    const BORROWED: &str = "/proc";
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    mount(Some("triptime"), BORROWED, Some("tmpfs"), MsFlags::empty(), Some("mode=0700,size=16m"))?;
    env::set_current_dir(BORROWED)?;
    Ok(umount2(BORROWED, MntFlags::MNT_DETACH)?)
}
