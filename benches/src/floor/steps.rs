//! The least that each end must do for a message: the system call, and the cryptography.

use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::fd::AsFd;

use anyhow::{Context, Result, anyhow, ensure};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use openssl::ssl::{
    ErrorCode, Ssl, SslContext, SslMethod, SslMode, SslOptions, SslSessionCacheMode, SslStream,
    SslVerifyMode, SslVersion,
};
use ring::aead;
use serde::{Deserialize, Serialize};
use socket2::SockRef;
use triptime_pki::{Identity, KeyKind, Profile};

use super::ring::PacketSocket;
use super::tag::{self, Mac, TAG, gcm_key, timed};

pub(super) const NEAR: &str = "198.18.0.1";
pub(super) const FAR: &str = "198.18.0.2";
const GROUP: &str = "239.192.61.85";
/// A multicast address, a source, a priority tag and GOOSE's Ethertype.
const FRAME_HEADER: [u8; 18] =
    [1, 0x0c, 0xcd, 1, 1, 0xfe, 2, 0, 0, 0, 0, 1, 0x81, 0, 0x80, 0, 0x88, 0xb8];
/// Of Ethernet, IP and UDP; of the routed session; and of a TLS 1.2 record under GCM.
const UDP_HEADERS: usize = 42;
const SESSION_HEADER: usize = 43;
const RECORD_OVERHEAD: usize = 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Kind {
    /// With HMAC-SHA256, received from a ring.
    Frames,
    /// Frames that are received from a ring, under a MAC that each end times.
    TimedFrames(Mac),
    /// To a group, under AES-128-GCM.
    Datagrams,
    /// In TLS 1.2, with OpenSSL.
    Records,
    /// TCP's, and a mutual one of the same TLS.
    Handshakes,
}

/// One end's part in one message. It returns a connection that it has made.
pub(super) type Step = Box<dyn FnMut() -> Result<Option<SslStream<TcpStream>>>>;

pub(super) fn near(order: &Order, pki: &Pki) -> Result<Step> {
    let (size, spins) = (order.wire_bytes, order.spins);
    // Until the far end listens, and the kernel has noticed the carrier.
    std::thread::sleep(std::time::Duration::from_millis(200));
    Ok(match order.kind {
        Kind::Frames => send_frames(size, tag::hmac())?,
        Kind::TimedFrames(Mac::None) => send_frames(size, timed(|_| [0; TAG]))?,
        Kind::TimedFrames(Mac::Hmac) => send_frames(size, timed(tag::hmac()))?,
        Kind::TimedFrames(Mac::Gmac) => send_frames(size, timed(tag::gmac()?))?,
        Kind::Datagrams => {
            let (socket, to, key) = (UdpSocket::bind(address(NEAR)?)?, address(GROUP)?, gcm_key()?);
            SockRef::from(&socket).set_multicast_if_v4(&NEAR.parse()?)?;
            socket.set_multicast_loop_v4(false)?;
            let (mut datagram, mut count) = (vec![0; size - UDP_HEADERS], 0u64);
            Box::new(move || {
                count += 1;
                datagram[..8].copy_from_slice(&count.to_be_bytes());
                let (nonce, header, text, tag) = parts(&mut datagram)?;
                let sealed = key
                    .seal_in_place_separate_tag(nonce, header, text)
                    .map_err(|_| anyhow!("ring failed"))?;
                tag.copy_from_slice(sealed.as_ref());
                Ok(socket.send_to(&datagram, to).map(|_| None)?)
            })
        }
        Kind::Records => {
            let (mut stream, message) =
                (connect(&pki.contexts[0], spins)?, vec![0; size - RECORD_OVERHEAD]);
            Box::new(move || Ok(stream.write_all(&message).map(|()| None)?))
        }
        Kind::Handshakes => {
            let context = pki.contexts[0].clone();
            Box::new(move || connect(&context, spins).map(Some))
        }
    })
}

pub(super) fn far(order: &Order, pki: &Pki) -> Result<Step> {
    let (size, spins, mut buffer) = (order.wire_bytes, order.spins, vec![1; 2048]);
    Ok(match order.kind {
        Kind::Frames => receive_frames(spins, tag::hmac())?,
        Kind::TimedFrames(Mac::None) => receive_frames(spins, timed(|_| [0; TAG]))?,
        Kind::TimedFrames(Mac::Hmac) => receive_frames(spins, timed(tag::hmac()))?,
        Kind::TimedFrames(Mac::Gmac) => receive_frames(spins, timed(tag::gmac()?))?,
        Kind::Datagrams => {
            let (socket, key) = (UdpSocket::bind(address(GROUP)?)?, gcm_key()?);
            socket.join_multicast_v4(&GROUP.parse()?, &FAR.parse()?)?;
            socket.set_nonblocking(spins)?;
            Box::new(move || {
                let size = retry(|| socket.recv(&mut buffer))?;
                let (nonce, header, text, tag) = parts(&mut buffer[..size])?;
                let opened = aead::Tag::try_from(&*tag)
                    .and_then(|tag| key.open_in_place_separate_tag(nonce, header, tag, text, 0..));
                opened.map(|_| None).map_err(|_| anyhow!("a wrong tag"))
            })
        }
        Kind::Records => {
            let mut stream = accept(&listen(spins)?, &pki.contexts[1])?;
            Box::new(move || {
                let message = &mut buffer[..size - RECORD_OVERHEAD];
                // Each read gives one whole record.
                retry(|| stream.read(message)).map(|_| None)
            })
        }
        Kind::Handshakes => {
            let (listener, context) = (listen(spins)?, pki.contexts[1].clone());
            Box::new(move || accept(&listener, &context).map(Some))
        }
    })
}

fn send_frames(size: usize, tag_of: impl Fn(&[u8]) -> [u8; TAG] + 'static) -> Result<Step> {
    let (socket, mut frame) = (PacketSocket::open("near")?, FRAME_HEADER.to_vec());
    frame.resize(size, 0);
    Ok(Box::new(move || {
        let (covered, tag) =
            frame[FRAME_HEADER.len()..].split_at_mut(size - FRAME_HEADER.len() - TAG);
        tag.copy_from_slice(&tag_of(covered));
        Ok(socket.send(&frame).map(|()| None)?)
    }))
}

fn receive_frames(spins: bool, tag_of: impl Fn(&[u8]) -> [u8; TAG] + 'static) -> Result<Step> {
    const UNTAGGED_HEADER: usize = 14;
    let mut socket = PacketSocket::open("far")?;
    Ok(Box::new(move || {
        loop {
            if !spins {
                poll(&mut [PollFd::new(socket.as_fd(), PollFlags::POLLIN)], PollTimeout::NONE)?;
            }
            let verified = socket.receive(|frame| {
                let (covered, tag) =
                    frame[UNTAGGED_HEADER..].split_at(frame.len() - UNTAGGED_HEADER - TAG);
                tag_of(covered) == tag
            });
            if let Some(is_right) = verified {
                ensure!(is_right, "a wrong tag");
                return Ok(None);
            }
        }
    }))
}

/// Calls until the call has something to give.
fn retry<T>(mut call: impl FnMut() -> std::io::Result<T>) -> Result<T> {
    loop {
        match call() {
            Err(empty) if empty.kind() == ErrorKind::WouldBlock => {}
            result => return Ok(result?),
        }
    }
}

fn address(host: &str) -> Result<SocketAddr> {
    Ok(SocketAddr::new(host.parse()?, 102))
}

type Parts<'a> = (aead::Nonce, aead::Aad<&'a [u8]>, &'a mut [u8], &'a mut [u8]);

/// The nonce, the header that it begins, the text and the tag.
fn parts(datagram: &mut [u8]) -> Result<Parts<'_>> {
    let (header, rest) = datagram.split_at_mut(SESSION_HEADER);
    let (text, tag) = rest.split_at_mut(rest.len() - TAG);
    Ok((
        aead::Nonce::assume_unique_for_key(header[..12].try_into()?),
        aead::Aad::from(&*header),
        text,
        tag,
    ))
}

/// The listener, and whether its connections spin.
fn listen(spins: bool) -> Result<(TcpListener, bool)> {
    let listener = TcpListener::bind(address(FAR)?)?;
    listener.set_nonblocking(spins)?;
    Ok((listener, spins))
}

fn accept(
    (listener, spins): &(TcpListener, bool),
    context: &SslContext,
) -> Result<SslStream<TcpStream>> {
    let (socket, _) = retry(|| listener.accept())?;
    shake_hands(socket, context, *spins, SslStream::accept)
}

fn connect(context: &SslContext, spins: bool) -> Result<SslStream<TcpStream>> {
    shake_hands(TcpStream::connect(address(FAR)?)?, context, spins, SslStream::connect)
}

fn shake_hands(
    socket: TcpStream,
    context: &SslContext,
    spins: bool,
    advance: fn(&mut SslStream<TcpStream>) -> Result<(), openssl::ssl::Error>,
) -> Result<SslStream<TcpStream>> {
    socket.set_nodelay(true)?;
    socket.set_nonblocking(spins)?;
    let mut stream = SslStream::new(Ssl::new(context)?, socket)?;
    loop {
        match advance(&mut stream) {
            Err(error) if error.code() == ErrorCode::WANT_READ => {}
            done => return Ok(done.map(|()| stream)?),
        }
    }
}

/// The client's context and the server's, with certificates like the product's.
#[derive(Clone)]
pub(super) struct Pki {
    contexts: [SslContext; 2],
}

impl Pki {
    pub(super) fn new() -> Result<Self> {
        let (profile, key) = (
            |name| Profile::bundled(name).context("no such profile"),
            || KeyKind::Rsa(2048).generate(),
        );
        let authority = Identity::self_signed(&profile("ca")?, key()?)?;
        let [client, server] = ["client", "server"].map(|name| {
            let (own, mut builder) =
                (authority.issue(&profile(name)?, key()?)?, SslContext::builder(SslMethod::tls())?);
            builder.set_certificate(&own.certificate)?;
            builder.set_private_key(&own.key)?;
            builder.cert_store_mut().add_cert(authority.certificate.clone())?;
            builder.set_verify(SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT);
            builder.set_max_proto_version(Some(SslVersion::TLS1_2))?;
            builder.set_cipher_list("ECDHE-RSA-AES128-GCM-SHA256")?;
            builder.set_groups_list("X25519")?;
            builder.set_mode(SslMode::NO_AUTO_CHAIN);
            builder.set_options(SslOptions::NO_TICKET);
            builder.set_session_cache_mode(SslSessionCacheMode::OFF);
            builder.set_read_ahead(true);
            anyhow::Ok(builder.build())
        });
        Ok(Self { contexts: [client?, server?] })
    }
}

/// What each turn is to be.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) kind: Kind,
    pub(super) spins: bool,
    /// As the product states them.
    pub(super) wire_bytes: usize,
    pub(super) rate: f64,
    pub(super) messages: usize,
    pub(super) cpus: [usize; 2],
}
