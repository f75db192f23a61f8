//! Frames from pcap and pcapng.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};
use std::time::Duration;

use pcap_file::DataLink;
use pcap_file::pcap::{PcapReader, PcapTsResolution};
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketOption;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionOption;
use pcap_file::pcapng::blocks::interface_statistics::InterfaceStatisticsOption;
use pcap_file::pcapng::{Block, PcapNgReader};

use crate::time_order::TimeOrder;
use crate::{Error, Result, format, pcap_variants};

/// One frame of a capture.
#[derive(Clone, Copy)]
pub(crate) struct Captured<'a> {
    /// Its place in the file, counted from 1.
    pub(crate) number: u64,
    pub(crate) time: Duration,
    pub(crate) link: DataLink,
    pub(crate) octets: &'a [u8],
    /// Its length before the capture left any of it out.
    pub(crate) length: usize,
}

impl Captured<'_> {
    /// Takes off a check sequence that the file declares.
    fn without_check_sequence(self, check_sequence: usize) -> Self {
        let length = self.length.max(self.octets.len()).saturating_sub(check_sequence);
        Self { octets: &self.octets[..self.octets.len().min(length)], length, ..self }
    }
}

/// What is known of a file once its frames have been read.
#[derive(Default)]
pub(crate) struct Ending {
    frames: u64,
    /// Why the rest of the file could not be read.
    failure: Option<Error>,
    /// The frames that the capturing program says that it dropped.
    pub(crate) dropped: u64,
}

impl Ending {
    /// Why the file could not be read to its end, if so.
    pub(crate) fn cut_short(&self) -> Option<String> {
        let (why, frames) = (self.failure.as_ref()?, self.frames);
        Some(match why {
            Error::CutShort => {
                format!("it is cut short after frame {frames}")
            }
            _ => format!("it is damaged after frame {frames}: {why}"),
        })
    }
}

/// Gives each frame to `take`. The frames of several interfaces come in the order of their times.
pub(crate) fn each_frame(
    file: impl BufRead,
    take: impl FnMut(Captured<'_>) -> Result<()>,
) -> Result<Ending> {
    let mut capture = format::unpack(file)?;
    if capture.fill_buf()?.starts_with(format::PCAPNG) {
        read_pcapng(capture, take)
    } else {
        read_pcap(pcap_variants::plain(capture), take)
    }
}

fn read_pcap(
    capture: impl Read,
    mut take: impl FnMut(Captured<'_>) -> Result<()>,
) -> Result<Ending> {
    const HAS_CHECK_SEQUENCE: u32 = 1 << 26;
    let mut reader = PcapReader::new(capture)
        .map_err(|why| Error::BadHeader(Error::of_container(&why).to_string()))?;
    let header = reader.header();
    let tick = if header.ts_resolution == PcapTsResolution::MicroSecond { 1000 } else { 1 };
    // The link type's top four bits may give the check sequence's length, in words of 16 bits.
    let link_field = u32::from(header.datalink);
    let check_sequence =
        if link_field & HAS_CHECK_SEQUENCE == 0 { 0 } else { 2 * (link_field >> 28) };
    let link = DataLink::from(link_field & 0xffff);
    let mut ending = Ending::default();
    while let Some(next) = reader.next_raw_packet() {
        let packet = match next {
            Ok(packet) => packet,
            Err(why) => return Ok(Ending { failure: Some(Error::of_container(&why)), ..ending }),
        };
        ending.frames += 1;
        let time = Duration::from_secs(packet.ts_sec.into())
            + Duration::from_nanos(u64::from(packet.ts_frac) * tick);
        let frame = Captured {
            number: ending.frames,
            time,
            link,
            octets: &packet.data,
            length: packet.orig_len as usize,
        };
        take(frame.without_check_sequence(check_sequence as usize))?;
    }
    Ok(ending)
}

fn read_pcapng(
    capture: impl Read,
    mut take: impl FnMut(Captured<'_>) -> Result<()>,
) -> Result<Ending> {
    let mut reader = PcapNgReader::new(capture)
        .map_err(|why| Error::BadHeader(Error::of_container(&why).to_string()))?;
    let mut ending = Ending::default();
    let mut in_order = TimeOrder::default();
    // An interface's statistics count from the start of its section.
    let mut dropped_by_interface = BTreeMap::new();
    let mut time = Duration::ZERO;
    while let Some(next) = reader.next_block() {
        let (block, state) = match next {
            Ok(both) => both,
            Err(why) => {
                ending.failure = Some(Error::of_container(&why));
                break;
            }
        };
        let (interface, octets, length, options) = match &block {
            Block::EnhancedPacket(packet) => {
                time = packet.timestamp;
                (packet.interface_id, &packet.data, packet.original_len, &packet.options[..])
            }
            Block::Packet(packet) => {
                time = packet.timestamp;
                (packet.interface_id.into(), &packet.data, packet.original_len, &[][..])
            }
            Block::SimplePacket(packet) => (0, &packet.data, packet.original_len, &[][..]),
            Block::InterfaceStatistics(statistics) => {
                dropped_by_interface.insert(statistics.interface_id, dropped(&statistics.options));
                continue;
            }
            Block::SectionHeader(_) => {
                ending.dropped = std::mem::take(&mut dropped_by_interface)
                    .into_values()
                    .fold(ending.dropped, u64::saturating_add);
                in_order.flush(&mut take)?;
                continue;
            }
            _ => continue,
        };
        let Some(description) = state.interfaces().get(interface as usize) else {
            ending.failure = Some(Error::Malformed(
                "a frame is from an interface that the file does not describe".into(),
            ));
            break;
        };
        ending.frames += 1;
        let frame = Captured {
            number: ending.frames,
            time,
            link: description.linktype,
            octets,
            length: length as usize,
        };
        let frame = frame.without_check_sequence(check_sequence(options, &description.options));
        if state.interfaces().len() == 1 {
            take(frame)?;
        } else {
            in_order.push(interface as usize, frame, &mut take)?;
        }
    }
    in_order.flush(&mut take)?;
    ending.dropped = dropped_by_interface.into_values().fold(ending.dropped, u64::saturating_add);
    Ok(ending)
}

/// The octets of a frame's check sequence, as its own flags or else its interface declare them.
fn check_sequence(
    frame: &[EnhancedPacketOption<'_>],
    interface: &[InterfaceDescriptionOption<'_>],
) -> usize {
    let own = frame.iter().find_map(|option| match option {
        EnhancedPacketOption::Flags(flags) => {
            Some((flags >> 5) as usize & 0xf).filter(|&octets| octets > 0)
        }
        _ => None,
    });
    // The specification has given this length in bits and in octets, and files have both.
    let of_interface = interface.iter().find_map(|option| match *option {
        InterfaceDescriptionOption::IfFcsLen(bits @ 8..) => Some(usize::from(bits / 8)),
        InterfaceDescriptionOption::IfFcsLen(octets) => Some(octets.into()),
        _ => None,
    });
    own.or(of_interface).unwrap_or(0)
}

fn dropped(statistics: &[InterfaceStatisticsOption<'_>]) -> u64 {
    statistics.iter().fold(0, |sum, option| match *option {
        InterfaceStatisticsOption::IsbIfDrop(frames)
        | InterfaceStatisticsOption::IsbOsDrop(frames) => sum.saturating_add(frames),
        _ => sum,
    })
}
