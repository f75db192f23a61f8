use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};
use triptime_calibration::MASKED_COMMAND;
use triptime_lab::{HOLDER_COMMAND, INIT_COMMAND};
use triptime_measure::Nanos;

const EXIT_CODES: &str = "Exit codes: 0 done; 1 a `require` or the gate failed; 2 bad usage or input; \
                          3 inconclusive; 4 something could not be run.";

/// What IEC 62351 security costs IEC 61850 traffic, and whether a trip still arrives in time.
#[derive(Parser)]
#[command(name = "triptime", version, after_help = EXIT_CODES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a scenario, in a throwaway lab or on its hosts
    Run(Run),
    /// Predict each whole station of a scenario in virtual time; no network, no root
    Predict(Predict),
    /// Validate a scenario; list its cells, their traffic and the expected duration
    Check {
        /// A file, or the name of a bundled scenario
        scenario: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the bundled scenarios, the transports, and their keys and algorithms
    List {
        /// Print the keys as the manual has them
        #[arg(long, hide = true)]
        markdown: bool,
    },
    /// Write NAME.toml, a scenario to edit
    Init {
        /// A bundled scenario's name gives a copy of that scenario [default: scenario, or FILE's name]
        name: Option<PathBuf>,
        /// Write one for the streams of an SCL file or a capture
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
    /// List the control blocks of an SCL file, or the streams in a capture
    Inspect {
        /// An SCD, CID, ICD or IID file; or pcap or pcapng
        file: PathBuf,
        /// Print JSON
        #[arg(long)]
        json: bool,
        /// Verify a capture's tags with this key: hex, PEM, or lines of a KeyID and hex. May be repeated
        #[arg(long, visible_alias = "key-file", value_name = "FILE")]
        key: Vec<PathBuf>,
    },
    /// Print a stored run's table again and rebuild its report.html
    Report {
        /// The run's folder
        dir: PathBuf,
    },
    /// Set two stored runs side by side, after what differs in their hosts and settings
    Compare {
        /// One run's folder
        first: PathBuf,
        /// The other's
        second: PathBuf,
    },
    /// Fail if a candidate build is slower than a baseline, from turns taken on this host
    Gate(Gate),
    /// Run a scenario's cells side by side, for hours or days
    Soak(Soak),
    /// Time every algorithm on this processor, and write a processor file; no network, no root
    Calibrate(Calibrate),
    /// Say what this host lacks, or a scenario's hosts, and how to mend it
    Doctor {
        /// Also call on its hosts, and send a few messages of each of its tests
        scenario: Option<PathBuf>,
    },
    /// Make a CA with a server and a client certificate and a CRL; issue or revoke more
    Certs(Certs),
    /// Serve the control API on one of a lab's hosts; a throwaway lab starts its own daemons
    Daemon {
        /// Without one, it listens on ./triptime.sock and may use no interface
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
    /// Serve group keys by GDOI on one of a lab's hosts; a throwaway lab starts its own key server
    KeyServer {
        /// Its address, certificates, groups and allow-lists
        #[arg(long, value_name = "FILE")]
        config: PathBuf,
    },
    /// Print the JSON Schema of a scenario, for an editor
    Schema,
    /// Print a shell's completions
    Completions {
        /// Which shell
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

#[derive(Args)]
pub(crate) struct Run {
    /// A file, or the name of a bundled scenario
    #[arg(default_value = "quickstart")]
    pub(crate) scenario: PathBuf,
    /// A new or empty folder for the results [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Cut the counts for a first look
    #[arg(long)]
    pub(crate) quick: bool,
    /// Run only the cells with TEXT in their id, test name or a value, and their controls
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
    /// Write a pcapng for each cell
    #[arg(long)]
    pub(crate) capture: bool,
    /// Write each cell's keys into the result folder, to check a capture with
    #[arg(long)]
    pub(crate) export_keys: bool,
    /// Repeat an earlier run's order of turns and jitter
    #[arg(long)]
    pub(crate) seed: Option<u32>,
}

#[derive(Args)]
pub(crate) struct Predict {
    /// A file, or the name of a bundled scenario
    pub(crate) scenario: PathBuf,
    /// A new or empty folder for the results [default: results/NAME-TIME]
    #[arg(long, value_name = "DIR")]
    pub(crate) out: Option<PathBuf>,
    /// Predict only the profiles with TEXT in their id, test name or a value, and their controls
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
}

#[derive(Args)]
pub(crate) struct Calibrate {
    /// A new file to write
    #[arg(long, value_name = "FILE", default_value = "processor.toml")]
    pub(crate) out: PathBuf,
    /// What answers are to call this processor [default: its own name]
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
    /// Gate only the cells with TEXT in their id, test name or a value, and their controls
    #[arg(long, value_name = "TEXT")]
    pub(crate) only: Option<String>,
    /// Repeat an earlier gate's order of starts and turns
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
    /// The length of each interval [default: 1s; past an hour 10s; past a week 1min]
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
        /// Also the certificate's common name
        name: String,
        /// Which profile to follow
        #[arg(long, default_value = "client")]
        profile: String,
    },
    /// Issue the control API's credentials: a CA, the runner's, and each host's that is not there yet
    Lab {
        /// As in a scenario's [hosts.NAME]
        #[arg(required = true)]
        hosts: Vec<String>,
    },
    /// Add NAME.pem to crl.pem
    Revoke {
        /// As it was issued
        name: String,
    },
}
