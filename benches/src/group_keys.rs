//! Registrations by GDOI, against their cryptography in a bare loop.
//!
//! The loop and a short run take turns, and each figure is the median ratio of those pairs.

use std::hint::black_box;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use openssl::bn::BigNum;
use openssl::dh::Dh;
use openssl::hash::MessageDigest;
use openssl::sign::{Signer, Verifier};
use triptime_measure::{Metric, median};
use triptime_pki::{Identity, KeyKind, Profile};
use triptime_results::Cell;

use crate::harness::{Row, Workspace, product};
use crate::process::{Cost, cost};

const PAIRS: usize = 7;
const ROUND_TRIPS: f64 = 5.0;
const CROWD: usize = 500;

/// A round trip of bare UDP with a registration's longest datagram, and a registration.
const ONE: &str = "[[test]]
wait = 'block'
rate = 100
messages = 44
case = [{ transport = 'udp', pattern = 'round-trip', size = 1200 }, { transport = 'gdoi' }]";

pub(crate) fn rows() -> Result<Vec<Row>> {
    let (workspace, bare) = (Workspace::new()?, Bare::new()?);
    // A test's first cell also runs as its own twin, which a crowd would take minutes for.
    let of_crowd = format!(
        "[[test]]\nmessages = 3\nwait = 'block'
        case = [{{ transport = 'udp' }}, {{ transport = 'gdoi', members = {CROWD}, rate = 0.5 }}]"
    );
    let (mut alone, mut together) = (Vec::new(), Vec::new());
    for _ in 0..PAIRS {
        let (one_side, run) = (bare.one_side(200)?, workspace.run(product("triptime")?, ONE)?);
        let floor = 2.0 * one_side + ROUND_TRIPS * typical(&run.cells[0])?;
        alone.push([typical(&run.cells[1])?, floor]);
    }
    for _ in 0..3 {
        let (one_side, run) =
            (bare.one_side(CROWD)?, workspace.run(product("triptime")?, &of_crowd)?);
        together.push([mean(&run.cells[1])?, CROWD as f64 * one_side]);
    }
    let mut run = product("triptime")?;
    run.arg("run").arg(workspace.path("scenario.toml")).arg("--out").arg(workspace.path("memory"));
    let Cost { megabytes, daemons_megabytes, .. } = cost(run.stdout(Stdio::null()))?;
    Ok(vec![
        ratio("a registration, against its bare cryptography and round trips", &alone)?,
        ratio("500 members at once, against the server's bare cryptography", &together)?,
        Row {
            what: "the server and those members together".into(),
            found: format!(
                "{daemons_megabytes:.0} MB; {megabytes:.0} MB with the runner and its lab"
            ),
            target: "under 100 MB",
            met: daemons_megabytes < 100.0,
        },
    ])
}

fn typical(cell: &Cell) -> Result<f64> {
    let p50 = cell.metric(Metric::Latency).and_then(|latency| latency.p50_ns);
    Ok(p50.with_context(|| format!("{} has no median", cell.id))?.0 as f64)
}

fn mean(cell: &Cell) -> Result<f64> {
    ensure!(cell.ledger.undelivered() == 0, "some members got no keys");
    Ok(cell.metric(Metric::Latency).context("nothing was measured")?.mean_ns.0 as f64)
}

/// Each pair is our time and the floor, in nanoseconds.
fn ratio(what: &str, pairs: &[[f64; 2]]) -> Result<Row> {
    let mut ratios = Vec::from_iter(pairs.iter().map(|[ours, floor]| ours / floor));
    let floor =
        median(&mut Vec::from_iter(pairs.iter().map(|[_, floor]| *floor))).context("no pair")?;
    let typical = median(&mut ratios).context("no pair")?;
    let [least, most] = [f64::min, f64::max].map(|pick| ratios.iter().copied().fold(typical, pick));
    Ok(Row {
        what: what.into(),
        found: format!("{typical:.2}x ({least:.2} to {most:.2}) of {:.2} ms", floor / 1e6),
        target: "at most 1.3x",
        met: typical <= 1.3,
    })
}

/// What either side cannot do without, in group 14 with RSA-2048. Nothing is parsed or encoded.
struct Bare {
    authority: Identity,
    own: Identity,
    peers_value: BigNum,
}

impl Bare {
    fn new() -> Result<Self> {
        let [of_authority, of_client] =
            ["ca", "client"].map(|name| Profile::bundled(name).context("no profile"));
        let authority = Identity::self_signed(&of_authority?, KeyKind::Rsa(2048).generate()?)?;
        let own = authority.issue(&of_client?, KeyKind::Rsa(2048).generate()?)?;
        Ok(Self { authority, own, peers_value: group()?.generate_key()?.public_key().to_owned()? })
    }

    /// The median nanoseconds for one side's work, over so many repeats.
    fn one_side(&self, repeats: usize) -> Result<f64> {
        let once = |_| {
            let began = Instant::now();
            let secret = group()?.generate_key()?.compute_key(&self.peers_value)?;
            let signature = Signer::new(MessageDigest::sha256(), &self.own.key)?
                .sign_oneshot_to_vec(&secret)?;
            let is_right = Verifier::new(MessageDigest::sha256(), &self.own.key)?
                .verify_oneshot(&signature, &secret)?;
            ensure!(
                black_box(is_right) && self.own.certificate.verify(&self.authority.key)?,
                "it does not verify"
            );
            Ok(began.elapsed().as_nanos() as f64)
        };
        median(&mut (0..repeats).map(once).collect::<Result<Vec<_>>>()?).context("no repeat")
    }
}

fn group() -> Result<Dh<openssl::pkey::Params>> {
    Ok(Dh::from_pqg(BigNum::get_rfc3526_prime_2048()?, None, BigNum::from_u32(2)?)?)
}
