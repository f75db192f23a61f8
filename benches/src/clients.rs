//! Many TLS clients that start at once, against the server's handshakes in a bare loop.
//!
//! The loop and short runs take turns, and each figure is the median ratio of those turns.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use openssl::ssl::{
    Ssl, SslContext, SslMethod, SslMode, SslOptions, SslSessionCacheMode, SslStream, SslVerifyMode,
    SslVersion,
};
use triptime_measure::{Metric, median};
use triptime_pki::{Identity, KeyKind, Profile};
use triptime_results::Cell;

use crate::clients_peer;
use crate::harness::{Row, Workspace, product};
use crate::process::cost;

pub(crate) const CROWD: usize = 200;
const TURNS: usize = 5;
pub(crate) const SUITE: &str = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";

/// A rate that the server cannot keep up with spares the turns for an overhead. Each crowd still
/// starts only when the last has left.
fn scenario() -> String {
    format!(
        "[[test]]\ntransport = 'mms'\npattern = 'handshake'\nsecurity = '{SUITE}'\nclients = {CROWD}
        wait = 'block'\ndeadline = '30s'\nmessages = 8\nrate = 90"
    )
}

pub(crate) fn rows() -> Result<Vec<Row>> {
    let (workspace, bare) = (Workspace::new()?, Bare::new()?);
    let (mut to_bare, mut ours) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        let (floor, run) = (
            CROWD as f64 * bare.servers_time()?,
            workspace.run(product("triptime")?, &scenario())?,
        );
        ours.push(mean(&run.cells[1])?);
        to_bare.push(mean(&run.cells[1])? / floor);
    }
    let [least, most] =
        [f64::min, f64::max].map(|pick| to_bare.iter().copied().fold(to_bare[0], pick));
    let (ratio, ours) =
        (median(&mut to_bare).context("no turn")?, median(&mut ours).context("no turn")?);
    let mut rows = vec![Row {
        what: "200 TLS clients at once, against the server's bare handshakes".into(),
        found: format!("{ratio:.2}x ({least:.2} to {most:.2}); {:.0} ms", ours / 1e6),
        target: "at most 1.2x",
        met: ratio <= 1.2,
    }];
    rows.push(clients_peer::row(&workspace)?);
    rows.push(memory(&workspace)?);
    Ok(rows)
}

fn mean(cell: &Cell) -> Result<f64> {
    ensure!(cell.ledger.undelivered() == 0, "some clients of {} were not associated", cell.id);
    Ok(cell.metric(Metric::Latency).context("nothing was measured")?.mean_ns.0 as f64)
}

/// What a run with TLS takes beyond one with its control alone, for each further client.
fn memory(workspace: &Workspace) -> Result<Row> {
    let megabytes = |security: &str, clients: usize| {
        let keys = format!(
            "security = '{security}'\nclients = {clients}\nwait = 'block'\ndeadline = '5s'"
        );
        workspace.write(
            "scenario.toml",
            &format!("[[test]]\ntransport = 'mms'\n{keys}\nrate = 20\nmessages = 32"),
        )?;
        let mut run = product("triptime")?;
        let out = workspace.path(&format!("{security}-{clients}"));
        run.arg("run").arg(workspace.path("scenario.toml")).arg("--out").arg(out);
        anyhow::Ok(cost(run.stdout(Stdio::null()))?.megabytes)
    };
    let for_tls = |clients| anyhow::Ok(megabytes(SUITE, clients)? - megabytes("none", clients)?);
    let of_one = for_tls(1)?;
    let each = |clients| anyhow::Ok(1e3 * (for_tls(clients)? - of_one) / (clients - 1) as f64);
    let (few, many) = (each(CROWD)?, each(10 * CROWD)?);
    Ok(Row {
        what: "memory for both ends of a TLS association, with 200 and with 2000".into(),
        found: format!("{few:.0} kB; {many:.0} kB"),
        target: "the same, within 10 %",
        met: (many / few - 1.0).abs() <= 0.1,
    })
}

/// Mutual TLS 1.2 in memory, with RSA-2048 and P-256 as in the cell.
struct Bare {
    /// The client's, then the server's.
    contexts: [SslContext; 2],
}

impl Bare {
    fn new() -> Result<Self> {
        let profile = |name| Profile::bundled(name).context("no profile");
        let authority = Identity::self_signed(&profile("ca")?, KeyKind::Rsa(2048).generate()?)?;
        let context = |end| {
            let own = authority.issue(&profile(end)?, KeyKind::Rsa(2048).generate()?)?;
            let mut context = SslContext::builder(SslMethod::tls())?;
            context.set_max_proto_version(Some(SslVersion::TLS1_2))?;
            context.set_cipher_list(openssl::ssl::cipher_name(SUITE))?;
            context.set_groups_list("secp256r1")?;
            context.set_certificate(&own.certificate)?;
            context.set_private_key(&own.key)?;
            context.cert_store_mut().add_cert(authority.certificate.clone())?;
            context.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
            context.set_mode(SslMode::NO_AUTO_CHAIN);
            context.set_options(SslOptions::NO_TICKET);
            context.set_session_cache_mode(SslSessionCacheMode::OFF);
            anyhow::Ok(context.build())
        };
        Ok(Self { contexts: [context("client")?, context("server")?] })
    }

    /// The median nanoseconds that the server spends on one handshake.
    fn servers_time(&self) -> Result<f64> {
        let once = |_| {
            let mut client = SslStream::new(Ssl::new(&self.contexts[0])?, Pipe::default())?;
            let began = Instant::now();
            let mut server = SslStream::new(Ssl::new(&self.contexts[1])?, Pipe::default())?;
            let mut spent = began.elapsed();
            // TLS 1.2 has two flights each way. The first of each stops for want of input.
            for is_last in [false, true] {
                client.connect().ok();
                server.get_mut().incoming.extend(client.get_mut().outgoing.drain(..));
                let began = Instant::now();
                let is_done = server.accept().is_ok();
                spent += began.elapsed();
                ensure!(is_done == is_last, "the bare handshake failed");
                client.get_mut().incoming.extend(server.get_mut().outgoing.drain(..));
            }
            Ok(spent.as_nanos() as f64)
        };
        median(&mut (0..CROWD).map(once).collect::<Result<Vec<_>>>()?).context("no handshake")
    }
}

#[derive(Default)]
struct Pipe {
    incoming: VecDeque<u8>,
    outgoing: Vec<u8>,
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.incoming.is_empty() {
            Err(io::ErrorKind::WouldBlock.into())
        } else {
            self.incoming.read(buffer)
        }
    }
}

impl Write for Pipe {
    fn write(&mut self, octets: &[u8]) -> io::Result<usize> {
        self.outgoing.write(octets)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
