//! The charon process of one gateway. It ends with its engine, or else with the lab.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use triptime_measure::Nanos;
use triptime_plugin::{Error, Result};

use super::vici::Vici;
use crate::engine::Refusals;

/// Where distributions put it.
const PROGRAMS: [&str; 4] = [
    "/usr/lib/ipsec/charon",
    "/usr/libexec/ipsec/charon",
    "/usr/libexec/strongswan/charon",
    "/usr/lib/strongswan/charon",
];
const PLUGINS: &str = "random nonce openssl hmac kdf gcm pem pkcs1 pkcs8 x509 pubkey";
const PACKAGES: &str = "on Debian, install strongswan-charon, strongswan-swanctl, libcharon-extra-plugins and libstrongswan-standard-plugins";

/// It takes milliseconds on a server, and seconds under an emulated kernel on a busy host.
const LONGEST_START: Duration = Duration::from_secs(30);

/// All in its private `/run`.
const CONFIG: &str = "/run/charon.conf";
const LOG: &str = "/run/charon.log";
const SOCKET: &str = "/run/charon.vici";

/// Leads from the lab's folder to a gateway's socket.
pub(super) fn signpost(position: usize) -> PathBuf {
    format!("gateway-{}.vici", position + 1).into()
}

pub(super) struct Charon {
    process: Child,
    /// Read up to its last whole line.
    log: (File, String),
    refusals: Refusals,
}

impl Charon {
    /// Gives the calling thread a `/run` of its own, since charon keeps its process id there and
    /// will not start beside another.
    pub(super) fn start(position: usize, in_kernel: bool) -> Result<Self> {
        let program = PROGRAMS.into_iter().find(|path| Path::new(path).exists());
        let program = program.ok_or_else(|| {
            Error::HostLacks(format!("strongSwan's charon is not installed; {PACKAGES}"))
        })?;
        if let Some(why) =
            File::options().read(true).write(true).open("/dev/net/tun").err().filter(|_| !in_kernel)
        {
            let why = format!(
                "this kernel cannot run that ESP, and strongSwan's own needs /dev/net/tun ({why}); run as root, or use tunnel_engine = \"builtin\""
            );
            return Err(Error::HostLacks(why));
        }
        unshare(CloneFlags::CLONE_NEWNS).map_err(Error::during("cannot make a mount namespace"))?;
        mount(
            None::<&str>,
            "/",
            None::<&str>,
            MsFlags::MS_REC | MsFlags::MS_PRIVATE,
            None::<&str>,
        )?;
        mount(Some("charon"), "/run", Some("tmpfs"), MsFlags::empty(), Some("mode=0700,size=64m"))?;
        let own_root = Path::new("/proc").join(fs::read_link("/proc/thread-self")?).join("root");
        match std::os::unix::fs::symlink(own_root.join(&SOCKET[1..]), signpost(position)) {
            // Another subscriber's. Only a handshake follows it, and that has one subscriber.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            linked => linked?,
        }

        fs::write(CONFIG, configuration(in_kernel))?;
        let (output, log) = (File::create(LOG)?, File::open(LOG)?);
        let mut command = Command::new(program);
        command
            .env("STRONGSWAN_CONF", CONFIG)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(output);
        let process = command.spawn().map_err(Error::during("starting charon"))?;
        Ok(Self { process, log: (log, String::new()), refusals: Refusals::default() })
    }

    /// Waits until it listens, or has given up.
    pub(super) fn connect(&mut self) -> Result<Vici> {
        let began = Instant::now();
        loop {
            match Vici::connect(Path::new(SOCKET)) {
                Err(_) if self.process.try_wait()?.is_none() && began.elapsed() < LONGEST_START => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                connected => return connected.map_err(|why| self.explain(&why)),
            }
        }
    }

    /// Its processor time so far.
    pub(super) fn work(&self) -> Result<Nanos> {
        Ok(triptime_sys::clock::process_time(self.process.id())?)
    }

    /// charon's own ESP keeps no counts of what it drops, and logs each. A packet for an unknown SPI
    /// is logged only at a level that also logs every good packet, and so is not counted.
    pub(super) fn refusals(&mut self) -> Result<Refusals> {
        let (file, unread) = &mut self.log;
        file.read_to_string(unread)?;
        let lines: String = unread.drain(..unread.rfind('\n').unwrap_or(0)).collect();
        let count = |words: &str| lines.matches(words).count() as u64;
        self.refusals.altered += count("ESP decryption or ICV verification failed");
        self.refusals.replayed += count("ESP sequence number verification failed");
        Ok(self.refusals)
    }

    /// Adds the end of charon's log to an error.
    pub(super) fn explain(&mut self, error: &Error) -> Error {
        let log = fs::read_to_string(LOG).unwrap_or_default();
        let last: Vec<_> = log.lines().rev().take(3).collect();
        let said = last.into_iter().rev().collect::<Vec<_>>().join("; ");
        match self.process.try_wait() {
            Ok(Some(_)) if said.contains("plugin") => {
                Error::HostLacks(format!("charon did not start: {said}; {PACKAGES}"))
            }
            _ => Error::Broken(format!("{error}. charon's last words: {said}")),
        }
    }
}

impl Drop for Charon {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// Its log holds failures alone, so that a handshake does not pay for writing one. Its defences
/// against floods would take a thousand handshakes from one peer for an attack.
fn configuration(in_kernel: bool) -> String {
    let esp = if in_kernel { "" } else { "kernel-libipsec! " };
    format!(
        "charon {{
  load = {PLUGINS} {esp}kernel-netlink socket-default! vici!
  dos_protection = no
  delete_rekeyed = yes
  plugins {{
    vici {{
      socket = unix://{SOCKET}
    }}
  }}
  filelog {{
    stderr {{
      default = -1
      dmn = 1
      lib = 1
      esp = 1
      knl = 1
      flush_line = yes
    }}
  }}
}}
"
    )
}
