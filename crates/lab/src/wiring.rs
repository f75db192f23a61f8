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
use crate::plan::{BACKWARD, FORWARD};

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
            await_carrier(netlink, name).await?;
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
    // Without a link-local address, IPv6 sends nothing of its own among the measured frames. Where
    // the setting is absent so is IPv6; where it is read-only, the chatter is harmless.
    if let Err(error) = fs::write("/proc/sys/net/ipv6/conf/default/addr_gen_mode", "1") {
        ensure!(
            [ErrorKind::NotFound, ErrorKind::ReadOnlyFilesystem].contains(&error.kind()),
            error
        );
    }
    let (connection, netlink, _) = rtnetlink::new_connection()?;
    tokio::spawn(connection);
    Ok((File::open("/proc/thread-self/ns/net")?, netlink))
}

/// Locally administered, and the same in every run.
fn address(host: usize, side: u8) -> Vec<u8> {
    vec![0x02, 0x74, 0x74, 0, host as u8, side]
}

/// The kernel notices a carrier up to a second late, and until then drops what is sent.
async fn await_carrier(netlink: &Handle, name: String) -> Result<()> {
    loop {
        let link = netlink.link().get().match_name(name.clone()).execute().try_next().await?;
        if link.is_some_and(|link| link.attributes.contains(&LinkAttribute::OperState(State::Up))) {
            return Ok(());
        }
        tokio::time::sleep(std::time::Duration::from_millis(2)).await;
    }
}
