//! Network namespaces and the veth pairs between them.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::fd::AsRawFd;

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use nix::sched::{CloneFlags, setns, unshare};
use rtnetlink::packet_route::link::{InfoData, InfoVeth, LinkAttribute, State};
use rtnetlink::{Handle, LinkUnspec, LinkVeth};
use triptime_sys::offload;

use crate::interfaces;
use crate::plan::{BACKWARD, END_ADDRESSES, FORWARD};

const SETTINGS: [(&str, &str); 3] = [
    // Without a link-local address, IPv6 sends nothing of its own among the measured frames.
    ("ipv6/conf/default/addr_gen_mode", "1"),
    // Thousands of handshakes a second would otherwise use up the ports.
    ("ipv4/tcp_tw_reuse", "1"),
    // One cell's connections must not set the next one's window.
    ("ipv4/tcp_no_metrics_save", "1"),
];

/// Makes `count` namespaces, each joined to the next. They last while a handle or a process does.
pub(crate) async fn row(count: usize) -> Result<Vec<File>> {
    let mut hosts = Vec::new();
    for _ in 0..count {
        hosts.push(new_namespace()?);
    }
    for (index, pair) in hosts.windows(2).enumerate() {
        let (here, there) = (&pair[0], &pair[1]);
        let peer = LinkUnspec::new_with_name(BACKWARD).address(address(index + 1, 0));
        let peer = InfoVeth::Peer(peer.setns_by_fd(there.0.as_raw_fd()).build());
        let veth = LinkVeth::new(FORWARD, BACKWARD).address(address(index, 1));
        let veth = veth.set_info_data(InfoData::Veth(peer)).build();
        here.1.link().add(veth).execute().await.context("cannot make a veth pair")?;
    }
    for (index, (namespace, netlink)) in hosts.iter().enumerate() {
        enter(namespace)?;
        for name in interfaces(index, count) {
            offload::disable(&name).context("cannot turn off offloads")?;
            netlink.link().set(LinkUnspec::new_with_name(&name).up().build()).execute().await?;
        }
    }
    for (index, (_, netlink)) in hosts.iter().enumerate() {
        for name in interfaces(index, count) {
            let link = await_carrier(netlink, name).await?;
            if let Some(end) = [0, count - 1].iter().position(|&end| end == index) {
                netlink.address().add(link, END_ADDRESSES[end], 24).execute().await?;
            }
        }
    }
    Ok(hosts.into_iter().map(|(namespace, _)| namespace).collect())
}

/// Moves this thread, and so the processes it starts, into a namespace.
pub(crate) fn enter(namespace: &File) -> Result<()> {
    Ok(setns(namespace, CloneFlags::CLONE_NEWNET)?)
}

/// A namespace, and a netlink connection that stays in it.
fn new_namespace() -> Result<(File, Handle)> {
    unshare(CloneFlags::CLONE_NEWNET).context("cannot make a network namespace")?;
    for (name, value) in SETTINGS {
        // A kernel without IPv6 lacks the first, and a container may not change any. Both are harmless.
        if let Err(error) = fs::write(format!("/proc/sys/net/{name}"), value) {
            ensure!(
                [ErrorKind::NotFound, ErrorKind::ReadOnlyFilesystem].contains(&error.kind()),
                error
            );
        }
    }
    let (connection, netlink, _) = rtnetlink::new_connection()?;
    tokio::spawn(connection);
    Ok((File::open("/proc/thread-self/ns/net")?, netlink))
}

/// Locally administered, and the same in every run.
fn address(host: usize, side: u8) -> Vec<u8> {
    vec![0x02, 0x74, 0x74, 0, host as u8, side]
}

/// The kernel notices a carrier up to a second late, and until then drops what is sent. Returns the
/// link's index.
async fn await_carrier(netlink: &Handle, name: String) -> Result<u32> {
    loop {
        let link = netlink.link().get().match_name(name.clone()).execute().try_next().await?;
        if let Some(link) =
            link.filter(|link| link.attributes.contains(&LinkAttribute::OperState(State::Up)))
        {
            return Ok(link.header.index);
        }
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
}
