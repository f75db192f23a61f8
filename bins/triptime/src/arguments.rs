use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use triptime_calibration::MASKED_COMMAND;
use triptime_lab::{HOLDER_COMMAND, INIT_COMMAND};
use triptime_measure::Nanos;
use triptime_report::{Comparison, Detail};

const EXIT_CODES: &str = "\
To begin, give `triptime run quickstart`. It takes 20 seconds, and sends nothing on your network.

The exit code says how a command ended:
  0  It is done. A missed deadline alone does not change this.
  1  A limit in `require` failed, or the gate found a regression.
  2  The command or one of its files is wrong. Nothing was sent.
  3  A limit or a gate could not be decided. There were too few messages, or too much noise.
  4  Something could not be run or written.";

/// triptime tells you what IEC 62351 security costs IEC 61850 traffic, and whether a trip message
/// still arrives in time
#[derive(Parser)]
#[command(name = "triptime", version, after_help = EXIT_CODES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Measure a scenario with real frames, on this computer or on the hosts that it names
    Run(Run),
    /// Predict whether a whole station meets its deadline, without sending a frame
    Predict(Predict),
    /// Check a scenario, and show what it would send and how long it would take
    Check {
        /// A file, or the name of a bundled scenario
        scenario: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the bundled scenarios, and every key that a scenario can have
    List {
        /// Print the keys as the manual has them
        #[arg(long, hide = true)]
        markdown: bool,
    },
    /// Write a scenario to edit, or a daemon's configuration
    Init {
        /// The file becomes NAME.toml. The name of a bundled scenario gives a copy of that scenario
        /// [default: scenario, daemon, or the name of FILE]
        name: Option<PathBuf>,
        /// Write the scenario for the streams of this SCL file or capture
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
        /// Write the configuration of a daemon for one of your lab's hosts
        #[arg(long, conflicts_with = "from")]
        daemon: bool,
    },
    /// List the control blocks of an SCL file, or the streams in a capture
    Inspect {
        /// An SCD, CID, ICD or IID file, or a capture as pcap or pcapng
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Verify a capture's tags with the key in this file. It may hold hex, PEM, or lines of a KeyID
        /// and hex. You can give several files
        #[arg(long, visible_alias = "key-file", value_name = "FILE")]
        key: Vec<PathBuf>,
    },
    /// Print a stored result again, and rebuild its report.html
    Report {
        /// The result folder
        dir: PathBuf,
        #[command(flatten)]
        output: Output,
    },
    /// Set stored runs side by side, and write a page of that
    Compare {
        /// From 2 to 26 result folders
        #[arg(value_name = "DIR", required = true, num_args = 2..=Comparison::MOST_RUNS)]
        dirs: Vec<PathBuf>,
        /// A new file for the page [default: results/comparison-N.html]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Compare two builds on this computer, and fail if the candidate is slower than the baseline
    #[command(
        after_help = "It exits with 0 for a pass, 1 for a regression, 3 if it is inconclusive, and 2 or 4 for an error."
    )]
    Gate(Gate),
    /// Run all of a scenario's streams side by side, for hours or days
    Soak(Soak),
    /// Time every algorithm on this processor, and write a processor file
    Calibrate(Calibrate),
    /// Say what this computer or a scenario's hosts lack, and how to fix it
    Doctor {
        /// Also contact this scenario's hosts, and send a few messages of each of its tests
        scenario: Option<PathBuf>,
    },
    /// Make a certificate authority with two certificates and a CRL, or issue or revoke a certificate
    Certs(Certs),
    /// Serve as one of your lab's hosts. A run on one computer does not need this
    Daemon {
        /// The file that `triptime init --daemon` writes. Without it, the daemon listens on
        /// ./triptime.sock and may use no interface
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Serve group keys by GDOI on one of your lab's hosts. A run on one computer does not need this
    KeyServer {
        /// The file with its address, certificates and groups, and whom it may answer
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Print the JSON Schema of a scenario, for an editor
    Schema,
    /// Print a shell's completions
    Completions {
        /// The shell that they are for
        shell: clap_complete::Shell,
    },
    /// Write the man pages into a folder
    #[command(hide = true)]
    ManPages { dir: PathBuf },
    #[command(name = HOLDER_COMMAND, hide = true)]
    LabHolder {
        #[arg(long)]
        namespaces: bool,
    },
    #[command(name = INIT_COMMAND, hide = true)]
    LabInit,
    #[command(name = MASKED_COMMAND, hide = true)]
    TimeSchemes,
}

/// How much of a result is printed.
#[derive(Args, Clone, Copy)]
pub(crate) struct Output {
    /// Also print every key, interval and column, and how well this computer could measure
    #[arg(long, short)]
    verbose: bool,
}

impl Output {
    pub(crate) fn detail(self) -> Detail {
        if self.verbose { Detail::Full } else { Detail::Brief }
    }
}

#[derive(Args)]
pub(crate) struct Run {
    /// A file, or the name of a bundled scenario
    #[arg(default_value = "quickstart")]
    pub(crate) scenario: PathBuf,
    /// A new or empty folder for the results [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Send only about a tenth of the messages, for a first look
    #[arg(long)]
    pub(crate) quick: bool,
    /// Run only the variants with TEXT in their id, their test's name or a value, and those that they
    /// are compared with
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
    /// Record the frames of each variant in a pcapng file
    #[arg(long)]
    pub(crate) capture: bool,
    /// Write the cryptographic keys into the result folder, so that you can check a capture
    #[arg(long)]
    pub(crate) export_keys: bool,
    /// Repeat the random choices of the run that had this seed
    #[arg(long)]
    pub(crate) seed: Option<u32>,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Predict {
    /// A file, or the name of a bundled scenario
    pub(crate) scenario: PathBuf,
    /// A new or empty folder for the results [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Predict only the profiles with TEXT in their id, their test's name or a value
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
    #[command(flatten)]
    pub(crate) output: Output,
}

#[derive(Args)]
pub(crate) struct Calibrate {
    /// A new file to write
    #[arg(long, value_name = "FILE", default_value = "processor.toml")]
    pub(crate) out: PathBuf,
    /// The name that reports give this processor [default: its own name]
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// Also time this scenario's schemes, such as a longer RSA key or another library
    #[arg(long = "for", value_name = "SCENARIO")]
    pub(crate) scenario: Option<PathBuf>,
    /// Keep OpenSSL from the crypto instructions, and leave out whatever still uses them
    #[arg(long)]
    pub(crate) without_crypto_instructions: bool,
}

#[derive(Args)]
pub(crate) struct Gate {
    /// A file, or the name of a bundled scenario
    #[arg(default_value = "gate")]
    pub(crate) scenario: PathBuf,
    /// The triptime binary to compare with [default: this one]
    #[arg(long, value_name = "BIN")]
    pub(crate) baseline: Option<PathBuf>,
    /// The triptime binary to judge [default: this one]
    #[arg(long, value_name = "BIN")]
    pub(crate) candidate: Option<PathBuf>,
    /// The build of libiec61850 that the baseline loads
    #[arg(long, value_name = "SO", requires = "candidate_lib")]
    pub(crate) baseline_lib: Option<PathBuf>,
    /// The build of libiec61850 that the candidate loads
    #[arg(long, value_name = "SO", requires = "baseline_lib")]
    pub(crate) candidate_lib: Option<PathBuf>,
    /// A new or empty folder for the results [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Compare only the variants with TEXT in their id, their test's name or a value
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
    /// Repeat the random choices of the gate that had this seed
    #[arg(long)]
    pub(crate) seed: Option<u32>,
}

#[derive(Args)]
pub(crate) struct Soak {
    /// A file, or the name of a bundled scenario
    pub(crate) scenario: PathBuf,
    /// How long every stream runs, in place of its `messages`, such as 72h
    #[arg(long, required_unless_present = "resume", value_parser = |text: &str| seconds(text, 2..=366 * 86_400))]
    pub(crate) duration: Option<Nanos>,
    /// The length of each interval [default: 1s, or 10s in a soak of over an hour, or 1min in one of
    /// over a week]
    #[arg(long, value_parser = |text: &str| seconds(text, 1..=600))]
    pub(crate) interval: Option<Nanos>,
    /// A new or empty folder for the results
    #[arg(long, value_name = "DIR")]
    pub(crate) out: PathBuf,
    /// Collect the logs of the soak in DIR, and start again any stream that has ended early
    #[arg(long)]
    pub(crate) resume: bool,
    /// Return once the streams are running, and leave them to their hosts
    #[arg(long)]
    pub(crate) detach: bool,
    /// Where to serve the live page and the metrics [default: 127.0.0.1:9850]
    #[arg(long, value_name = "ADDRESS", conflicts_with = "detach")]
    pub(crate) http: Option<SocketAddr>,
    #[command(flatten)]
    pub(crate) output: Output,
}

/// A whole number of seconds within `range`. A capital M is minutes too, and never months.
fn seconds(text: &str, range: RangeInclusive<u64>) -> Result<Nanos, String> {
    let time = humantime::parse_duration(&text.to_lowercase()).map_err(|why| why.to_string())?;
    let [least, most] = [range.start(), range.end()]
        .map(|&limit| humantime::format_duration(Duration::from_secs(limit)));
    let fits = range.contains(&time.as_secs()) && time.subsec_nanos() == 0;
    fits.then(|| time.into()).ok_or(format!("it takes whole seconds, from {least} to {most}"))
}

#[derive(Args)]
pub(crate) struct Certs {
    /// The folder of PEM files [default: pki, or for `lab`, lab]
    #[arg(long, visible_alias = "out", global = true)]
    pub(crate) dir: Option<PathBuf>,
    /// The kind of key [default: rsa, or for `issue` the CA's]
    #[arg(long, global = true, value_parser = triptime_pki::KeyKind::NAMES)]
    pub(crate) certificate: Option<String>,
    /// An RSA key's length [default: 2048]
    #[arg(long, global = true, value_parser = clap::value_parser!(u32).range(1024..=8192))]
    pub(crate) key_bits: Option<u32>,
    /// A folder of NAME.toml profiles, to use before the bundled ca, server and client
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) profiles: Option<PathBuf>,
    #[command(subcommand)]
    pub(crate) action: Option<CertsAction>,
}

#[derive(Subcommand)]
pub(crate) enum CertsAction {
    /// Issue NAME.pem and NAME.key
    Issue {
        /// The name of the files, and the certificate's common name
        name: String,
        /// The certificate profile to follow
        #[arg(long, default_value = "client")]
        profile: String,
    },
    /// Issue the credentials with which the runner and your lab's hosts know each other
    Lab {
        /// The names of the hosts, as in a scenario's [hosts.NAME]
        #[arg(required = true)]
        hosts: Vec<String>,
    },
    /// Add NAME.pem to crl.pem
    Revoke {
        /// The name under which it was issued
        name: String,
    },
}
