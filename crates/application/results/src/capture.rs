use std::fs::File;
use std::io::{BufWriter, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::{
    InterfaceDescriptionBlock, InterfaceDescriptionOption, InterfaceTsResolution,
};

use crate::Folder;

/// A pcapng file being written.
pub struct CaptureFile {
    writer: PcapNgWriter<BufWriter<File>>,
    /// What to say if a write fails.
    complaint: String,
}

impl CaptureFile {
    /// Starts a capture of one Ethernet interface, with nanosecond timestamps.
    pub fn create(folder: &Folder, name: &str) -> Result<Self> {
        let mut writer = PcapNgWriter::new(folder.rewrite(name)?)?;
        let options = vec![InterfaceDescriptionOption::IfTsResol(InterfaceTsResolution::NANO)];
        writer.write_pcapng_block(InterfaceDescriptionBlock {
            linktype: DataLink::ETHERNET,
            snaplen: 0,
            options,
        })?;
        Ok(Self { writer, complaint: folder.cannot_write(name) })
    }

    /// Appends frames, each with its time since 1970.
    pub fn append<'a>(
        &mut self,
        frames: impl IntoIterator<Item = (Duration, &'a [u8])>,
    ) -> Result<()> {
        let write = || {
            for (timestamp, octets) in frames {
                self.writer.write_pcapng_block(EnhancedPacketBlock {
                    interface_id: 0,
                    timestamp,
                    original_len: octets.len() as u32,
                    data: octets.into(),
                    options: Vec::new(),
                })?;
            }
            anyhow::Ok(self.writer.get_mut().flush()?)
        };
        write().with_context(|| self.complaint.clone())
    }
}
