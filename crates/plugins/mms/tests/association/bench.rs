//! A server on loopback, and a client that can be scripted.

use std::cell::Cell;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::os::fd::BorrowedFd;
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;
use triptime_measure::{Clock, Instant, Nanos, Stopwatch};
use triptime_mms::{Client, Incoming, SharedIed};
use triptime_pki::{KeyKind, Profile, Store};
use triptime_plugin::Secrets;
use triptime_stream::{Event, Fault, Hub, Limits, Role};
use triptime_sys::clock::SystemClock;
use triptime_tls::{Context, KEYS, Policy, Session};
use triptime_wire::data::{Value, encode_all};
use triptime_wire::mms::response::Outcome;
use triptime_wire::mms::{Access, Name, Request, Response, Variables};

pub(crate) const LIMIT: Duration = Duration::from_secs(60);
pub(crate) const TLS_12: &str = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";
pub(crate) const TLS_13: &str = "TLS_AES_128_GCM_SHA256";

/// What `triptime certs` makes.
pub(crate) struct Pki(TempDir);

impl Pki {
    pub(crate) fn new() -> Self {
        let (folder, profile) = (TempDir::new().unwrap(), |name| Profile::bundled(name).unwrap());
        let store = Store::create(folder.path(), &profile("ca"), KeyKind::Rsa(2048)).unwrap();
        for name in ["server", "client"] {
            store.issue(name, &profile(name), None).unwrap();
        }
        Self(folder)
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn context(&self, [backend, suite]: [&str; 2], role: Role) -> Context {
        let names = [
            ("ca_file", "ca.pem"),
            ("crl_file", "crl.pem"),
            ("server_certificate_file", "server.pem"),
            ("server_key_file", "server.key"),
            ("client_certificate_file", "client.pem"),
            ("client_key_file", "client.key"),
        ];
        let files = Secrets::from(names.map(|(key, file)| {
            (key.into(), std::fs::read(self.path().join(file)).unwrap().into())
        }));
        let mut params =
            triptime_testkit::keys::params(&KEYS, &[("backend", backend), ("security", suite)])
                .unwrap();
        let policy =
            Policy::resolve(&mut params, &files, triptime_tls::Usage::Data).unwrap().unwrap();
        Context::new(&policy, role, &Policy::credentials(&params, &files).unwrap(), false).unwrap()
    }
}

/// The real clock, which a test can also put forward.
pub(crate) struct Skipping {
    real: SystemClock,
    pub(crate) skipped: Cell<Nanos>,
}

impl Clock for Skipping {
    fn now(&self) -> Instant {
        self.real.now() + self.skipped.get()
    }

    fn wall(&self) -> Duration {
        self.real.wall()
    }

    fn wait(&self, _: Instant, readable: Option<BorrowedFd<'_>>) -> std::io::Result<()> {
        self.real.wait(self.real.now() + Nanos::millis(1), readable)
    }

    fn give_way(&self) {}
}

pub(crate) struct Served {
    pub(crate) hub: Hub,
    pub(crate) device: SharedIed,
    pub(crate) address: SocketAddr,
    pub(crate) clock: Skipping,
    pub(crate) faults: Vec<Fault>,
}

impl Served {
    pub(crate) fn new(tls: Option<Context>, limits: Limits) -> Self {
        Self::of(SharedIed::default(), tls, limits)
    }

    pub(crate) fn of(device: SharedIed, tls: Option<Context>, limits: Limits) -> Self {
        let listener = Hub::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let (mut hub, address) = (
            Hub::new(Box::new(device.clone()), tls, limits).unwrap(),
            listener.local_addr().unwrap(),
        );
        hub.listen(Some(listener.into())).unwrap();
        let clock = Skipping { real: SystemClock::new().unwrap(), skipped: Cell::default() };
        Self { hub, device, address, clock, faults: Vec::new() }
    }

    pub(crate) fn step(&mut self) {
        self.clock.wait(Instant::NEVER, self.hub.interest().readable).unwrap();
        if let Some(Event::Ended(Some(fault))) =
            self.hub.poll(&mut Stopwatch::polling(&self.clock, self.clock.now())).unwrap()
        {
            self.faults.push(fault);
        }
    }

    #[track_caller]
    pub(crate) fn run_until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) {
        let began = std::time::Instant::now();
        while !holds(self) {
            assert!(began.elapsed() < LIMIT, "gave up; faults: {:?}", self.faults);
            self.step();
        }
    }

    /// Serves while `peer` runs on another thread.
    pub(crate) fn serve<T: Send>(&mut self, peer: impl FnOnce(SocketAddr) -> T + Send) -> T {
        let address = self.address;
        std::thread::scope(|scope| {
            let peer = scope.spawn(move || peer(address));
            self.run_until(|_| peer.is_finished());
            peer.join().unwrap()
        })
    }

    pub(crate) fn change(&mut self, count: u32, payload_len: usize) {
        self.device.ied.borrow_mut().change(
            count,
            payload_len,
            &Stopwatch::polling(&self.clock, self.clock.now()),
        );
        self.hub.reconsider();
    }

    #[track_caller]
    pub(crate) fn next_fault(&mut self) -> String {
        self.run_until(|served| !served.faults.is_empty());
        self.faults.remove(0).text
    }
}

/// Carries a client's octets to a server and back.
pub(crate) trait Wire {
    /// Sends `plain`. With nothing to send, waits for something to arrive.
    fn exchange(&mut self, plain: &[u8], inbox: &mut Vec<u8>);
}

pub(crate) struct Socket {
    stream: TcpStream,
    tls: Option<Session>,
}

impl Socket {
    pub(crate) fn connect(address: SocketAddr, tls: Option<&Context>) -> Self {
        let (mut stream, mut tls, mut hello) = (
            TcpStream::connect(address).unwrap(),
            tls.map(|context| context.session().unwrap()),
            Vec::new(),
        );
        stream.set_read_timeout(Some(LIMIT)).unwrap();
        tls.iter_mut().for_each(|tls| tls.receive(&[], &mut Vec::new(), &mut hello).unwrap());
        stream.write_all(&hello).unwrap();
        Self { stream, tls }
    }

    pub(crate) fn plain(stream: TcpStream) -> Self {
        Self { stream, tls: None }
    }

    /// The part that can move between threads.
    pub(crate) fn into_stream(self) -> TcpStream {
        self.stream
    }

    pub(crate) fn has_input(&self) -> bool {
        let flags = nix::sys::socket::MsgFlags::MSG_PEEK | nix::sys::socket::MsgFlags::MSG_DONTWAIT;
        nix::sys::socket::recv(std::os::fd::AsRawFd::as_raw_fd(&self.stream), &mut [0], flags)
            .is_ok()
    }
}

impl Wire for Socket {
    fn exchange(&mut self, plain: &[u8], inbox: &mut Vec<u8>) {
        let (mut out, mut buffer) = (Vec::new(), [0; 4096]);
        let count = if plain.is_empty() { self.stream.read(&mut buffer).unwrap() } else { 0 };
        assert!(count + plain.len() > 0, "the server has closed");
        match &mut self.tls {
            Some(tls) if plain.is_empty() => {
                tls.receive(&buffer[..count], inbox, &mut out).unwrap()
            }
            Some(tls) => tls.send(plain, &mut out).unwrap(),
            None => {
                inbox.extend(&buffer[..count]);
                out.extend(plain);
            }
        }
        self.stream.write_all(&out).unwrap();
    }
}

/// A report, as far as the tests look at it.
#[derive(Debug, PartialEq)]
pub(crate) struct Reported {
    pub(crate) sequence: Option<u64>,
    pub(crate) reason: Option<u8>,
    pub(crate) first: Value,
}

pub(crate) struct Scripted<W> {
    pub(crate) wire: W,
    pub(crate) client: Client,
    inbox: Vec<u8>,
    pub(crate) reports: Vec<Reported>,
    /// The value of each other variable that the server has sent of its own accord.
    pub(crate) information: Vec<Value>,
    invoke_id: u32,
}

impl<W: Wire> Scripted<W> {
    pub(crate) fn resume(wire: W, client: Client) -> Self {
        Self {
            wire,
            client,
            inbox: Vec::new(),
            reports: Vec::new(),
            information: Vec::new(),
            invoke_id: 0,
        }
    }

    pub(crate) fn associate(wire: W) -> Self {
        let mut this = Self::resume(wire, Client::default());
        this.say(Client::open);
        this.hear_until(|incoming| (incoming == Incoming::Associated).then_some(()));
        this
    }

    pub(crate) fn say(&mut self, what: impl FnOnce(&mut Client, &mut Vec<u8>)) {
        let mut out = Vec::new();
        what(&mut self.client, &mut out);
        self.wire.exchange(&out, &mut self.inbox);
    }

    /// Takes one TPKT.
    pub(crate) fn hear<T>(&mut self, pick: impl FnOnce(Incoming<'_>) -> Option<T>) -> Option<T> {
        let mut out = Vec::new();
        let (picked, used) = loop {
            match self.client.receive(&self.inbox, &mut out).unwrap() {
                Some((Incoming::Report(mut report), used)) => {
                    let first =
                        report.values.next().unwrap().unwrap().unwrap().into_value().unwrap();
                    self.reports.push(Reported {
                        sequence: report.sequence,
                        reason: report.reason,
                        first,
                    });
                    break (None, used);
                }
                Some((Incoming::Information(_, mut values), used)) => {
                    self.information
                        .push(values.next().unwrap().unwrap().unwrap().into_value().unwrap());
                    break (None, used);
                }
                Some((incoming, used)) => break (pick(incoming), used),
                None => self.wire.exchange(&[], &mut self.inbox),
            }
        };
        self.inbox.drain(..used);
        if !out.is_empty() {
            self.wire.exchange(&out, &mut self.inbox);
        }
        picked
    }

    pub(crate) fn hear_until<T>(&mut self, mut pick: impl FnMut(Incoming<'_>) -> Option<T>) -> T {
        std::iter::repeat_with(|| self.hear(&mut pick)).flatten().next().unwrap()
    }

    /// Makes a request, and hands its answer to `read`.
    pub(crate) fn ask<T>(&mut self, request: Request<'_>, read: impl Fn(Incoming<'_>) -> T) -> T {
        self.invoke_id += 1;
        let invoke_id = self.invoke_id;
        self.say(|client, out| client.request(invoke_id, &request, out));
        self.hear_until(|incoming| (incoming != Incoming::Nothing).then(|| read(incoming)))
    }

    pub(crate) fn response<T>(
        &mut self,
        request: Request<'_>,
        read: impl Fn(Response<'_>) -> Option<T>,
    ) -> T {
        self.ask(request, |incoming| match incoming {
            Incoming::Response(_, response) => read(response).expect("another service's response"),
            other => panic!("{request:?} got {other:?}"),
        })
    }

    pub(crate) fn names(&mut self, class: triptime_wire::mms::Class, domain: &str) -> Vec<String> {
        let (mut names, mut more): (Vec<String>, _) = (Vec::new(), true);
        while more {
            let page: Vec<_>;
            (page, more) = self.response(
                Request::NameList { class, domain, after: names.last().map(String::as_str) },
                |response| {
                    let Response::NameList(page, more) = response else { return None };
                    Some((page.into_iter().map(Into::into).collect(), more))
                },
            );
            names.extend(page);
        }
        names
    }

    pub(crate) fn read(&mut self, domain: &str, item: &str) -> Outcome<Value> {
        let mut list = Vec::new();
        Name { domain, item }.encode_as_variable(&mut list);
        self.response(
            Request::Read { access: Access::Variables(Variables(&list)), echo: false },
            |response| {
                let Response::Read(mut results) = response else { return None };
                Some(results.next()?.unwrap().map(|data| data.into_value().unwrap()))
            },
        )
    }

    pub(crate) fn write(&mut self, domain: &str, item: &str, value: Value) -> Outcome<()> {
        let (mut list, mut values) = (Vec::new(), Vec::new());
        Name { domain, item }.encode_as_variable(&mut list);
        encode_all(&[value], &mut values);
        self.response(Request::Write(Access::Variables(Variables(&list)), &values), |response| {
            if let Response::Write(outcomes) = response { outcomes.first().copied() } else { None }
        })
    }

    pub(crate) fn conclude(&mut self) {
        self.say(Client::conclude);
        while !self.client.is_over() {
            self.hear(|_| Some(()));
        }
    }
}
