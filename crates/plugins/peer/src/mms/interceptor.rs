//! For the proof, which is not timed: a relay beside the library that alters one TLS record of its
//! own, and keeps the start of what the server said.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use triptime_stream::Role;

use crate::inbox::lock;

const HANDSHAKE: u8 = 22;
const APPLICATION_DATA: u8 = 23;

#[derive(Default)]
struct Shared {
    is_armed: AtomicBool,
    is_over: AtomicBool,
    /// The contents of the handshake records that the server sent on the latest connection.
    servers_records: Mutex<Vec<u8>>,
}

pub(super) struct Interceptor {
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

impl Interceptor {
    /// Takes clients at `front` to the server at `back`. It alters what `sender` sends.
    pub(super) fn start(front: SocketAddr, back: SocketAddr, sender: Role) -> io::Result<Self> {
        let (listener, shared) = (TcpListener::bind(front)?, Arc::<Shared>::default());
        listener.set_nonblocking(true)?;
        let theirs = shared.clone();
        let acceptor = thread::spawn(move || {
            while !theirs.is_over.load(SeqCst) {
                // A client that cannot be served finds its connection closed.
                if listener
                    .accept()
                    .and_then(|(client, _)| join(client, back, sender, &theirs))
                    .is_err()
                {
                    thread::sleep(Duration::from_millis(2));
                }
            }
        });
        Ok(Self { shared, acceptor: Some(acceptor) })
    }

    pub(super) fn arm(&self) {
        self.shared.is_armed.store(true, SeqCst);
    }

    /// Whether it is still waiting for a record to alter.
    pub(super) fn is_armed(&self) -> bool {
        self.shared.is_armed.load(SeqCst)
    }

    pub(super) fn servers_records(&self) -> Vec<u8> {
        lock(&self.shared.servers_records).clone()
    }
}

impl Drop for Interceptor {
    /// Frees the port. A connection's threads end with it.
    fn drop(&mut self) {
        self.shared.is_over.store(true, SeqCst);
        self.acceptor.take().map(JoinHandle::join);
    }
}

fn join(client: TcpStream, back: SocketAddr, sender: Role, shared: &Arc<Shared>) -> io::Result<()> {
    let server = TcpStream::connect(back)?;
    for (role, from, to) in
        [(Role::Client, client.try_clone()?, server.try_clone()?), (Role::Server, server, client)]
    {
        to.set_nodelay(true)?;
        let shared = shared.clone();
        thread::spawn(move || {
            pump(&from, &to, role, role == sender, &shared).ok();
            to.shutdown(Shutdown::Write).ok();
        });
    }
    Ok(())
}

fn pump(
    mut from: &TcpStream,
    mut to: &TcpStream,
    role: Role,
    alters: bool,
    shared: &Shared,
) -> io::Result<()> {
    let mut said = Vec::new();
    loop {
        let mut header = [0; 5];
        from.read_exact(&mut header)?;
        let mut content = vec![0; u16::from_be_bytes([header[3], header[4]]).into()];
        from.read_exact(&mut content)?;
        match (header[0], content.last_mut()) {
            (APPLICATION_DATA, Some(last)) if alters && shared.is_armed.swap(false, SeqCst) => {
                *last ^= 1
            }
            (HANDSHAKE, _) if role == Role::Server => {
                said.extend(&content);
                lock(&shared.servers_records).clone_from(&said);
            }
            _ => {}
        }
        to.write_all(&[&header[..], &content].concat())?;
    }
}
