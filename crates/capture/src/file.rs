//! Frames from pcap and pcapng.

use std::io::{self, ErrorKind, Read};
use std::time::Duration;

use anyhow::{Context, Result};
use pcap_file::DataLink;
use pcap_file::pcap::{PcapReader, PcapTsResolution};
use pcap_file::pcapng::{Block, PcapNgReader};

const PCAPNG: [u8; 4] = [0x0a, 0x0d, 0x0d, 0x0a];
/// With microseconds, and with nanoseconds.
const PCAP: [u32; 2] = [0xa1b2_c3d4, 0xa1b2_3c4d];

pub(crate) struct Captured<'a> {
    pub(crate) number: u64,
    pub(crate) time: Duration,
    pub(crate) link: DataLink,
    pub(crate) octets: &'a [u8],
    /// Before any of it was left out.
    pub(crate) length: usize,
}

/// Whether a file that begins so is a capture.
pub fn is_capture(start: &[u8]) -> bool {
    let is_pcap = |it: u32| PCAP.contains(&it) || PCAP.contains(&it.swap_bytes());
    start.first_chunk().is_some_and(|&magic| magic == PCAPNG || is_pcap(u32::from_be_bytes(magic)))
}

/// Returns why the file's end could not be read, if so.
pub(crate) fn each_frame(
    mut source: impl Read,
    mut take: impl FnMut(Captured<'_>) -> Result<()>,
) -> Result<Option<String>> {
    const HEADER: &str = "its header is damaged or cut short";
    let (mut magic, mut number) = ([0; 4], 0);
    source.read_exact(&mut magic).context(HEADER)?;
    let source = magic.chain(source);
    let mut next = |time, link, octets: &[u8], length: u32| {
        number += 1;
        take(Captured { number, time, link, octets, length: length as usize })
    };
    let fault: Option<anyhow::Error> = if magic == PCAPNG {
        let (mut reader, mut time) = (PcapNgReader::new(source).context(HEADER)?, Duration::ZERO);
        loop {
            let (block, state) = match reader.next_block() {
                Some(Ok(both)) => both,
                ended => break ended.and_then(Result::err).map(Into::into),
            };
            let (interface, octets, length);
            (interface, time, octets, length) = match &block {
                Block::EnhancedPacket(it) => {
                    (it.interface_id, it.timestamp, &it.data, it.original_len)
                }
                Block::Packet(it) => {
                    (it.interface_id.into(), it.timestamp, &it.data, it.original_len)
                }
                Block::SimplePacket(it) => (0, time, &it.data, it.original_len),
                _ => continue,
            };
            let link =
                state.interfaces().get(interface as usize).map_or(DataLink::NULL, |it| it.linktype);
            next(time, link, octets, length)?;
        }
    } else {
        let mut reader = PcapReader::new(source).context(HEADER)?;
        let header = reader.header();
        let tick = if header.ts_resolution == PcapTsResolution::MicroSecond { 1000 } else { 1 };
        loop {
            let packet = match reader.next_raw_packet() {
                Some(Ok(packet)) => packet,
                ended => break ended.and_then(Result::err).map(Into::into),
            };
            let time = Duration::from_secs(packet.ts_sec.into())
                + Duration::from_nanos(u64::from(packet.ts_frac) * tick);
            next(time, header.datalink, &packet.data, packet.orig_len)?;
        }
    };
    Ok(fault.map(|why| match why.root_cause().downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(ErrorKind::UnexpectedEof) => format!("it is cut short after frame {number}"),
        _ => format!("it is damaged after frame {number}: {why:#}"),
    }))
}
