//! What kind of file this is, by its first octets, and how to get at a compressed capture.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use lz4_flex::frame::FrameDecoder as Lz4Decoder;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use crate::{Error, Result, pcap_variants};

pub(crate) const PCAPNG: &[u8] = b"\x0a\x0d\x0d\x0a";
const GZIP: &[u8] = b"\x1f\x8b";
const ZSTD: &[u8] = b"\x28\xb5\x2f\xfd";
const LZ4: &[u8] = b"\x04\x22\x4d\x18";

/// Captures that Wireshark reads and triptime does not.
const OTHER_CAPTURES: [(&[u8], &str); 12] = [
    (b"GMBU", "Microsoft Network Monitor"),
    (b"RTSS", "Microsoft Network Monitor"),
    (b"snoop\0\0\0", "Sun snoop"),
    (b"TRSNIFF data", "Sniffer for DOS"),
    (b"XCP\0", "NetXray or Sniffer for Windows"),
    (b"VL\0\0", "NetXray"),
    (b"ObserverPktBuffer", "Viavi Observer"),
    (b"\x7fver", "Omnipeek"),
    (b"\x05VNF", "Visual Networks"),
    (b"\xaa\xaa\xaa\xaa", "InfoVista 5View"),
    (b"LOGG", "Vector BLF"),
    (b"iptrace", "AIX iptrace"),
];

/// Archives that triptime does not open, with the command that does.
const ARCHIVES: [(&[u8], &str, &str); 5] = [
    (b"PK\x03\x04", "ZIP", "unzip"),
    (b"\xfd7zXZ\0", "xz", "xz --decompress --keep"),
    (b"BZh", "bzip2", "bzip2 --decompress --keep"),
    (b"7z\xbc\xaf\x27\x1c", "7-Zip", "7z x"),
    (b"Rar!", "RAR", "unrar x"),
];

const CONVERT: &str = "convert it with `editcap -F pcapng FILE new.pcapng`";

/// Whether a file that begins with these octets is a pcap or pcapng capture, or is compressed as one may be.
pub fn is_capture(start: &[u8]) -> bool {
    is_plain_capture(start) || [GZIP, ZSTD, LZ4].iter().any(|magic| start.starts_with(magic))
}

fn is_plain_capture(start: &[u8]) -> bool {
    start.starts_with(PCAPNG) || pcap_variants::is_pcap(start)
}

/// What a file is that triptime cannot read, and what the user can do about it.
pub fn describe_unread(start: &[u8]) -> String {
    // Event Tracing for Windows has no magic number. Its first buffer opens with a system event
    // at offset 72, whose third and fourth octets say so.
    let is_event_trace = matches!(start.get(72..76), Some([1 | 2, 0, 1 | 2, 0xc0]));
    if let Some((_, name)) = OTHER_CAPTURES.iter().find(|(magic, _)| start.starts_with(magic)) {
        format!("it is a capture in the format of {name}; {CONVERT}")
    } else if let Some((_, name, command)) =
        ARCHIVES.iter().find(|(magic, ..)| start.starts_with(magic))
    {
        format!("it is packed with {name}; unpack it with `{command} FILE`")
    } else if is_event_trace {
        "it is a Windows event trace (ETL); convert it with `pktmon etl2pcap FILE`, or with `etl2pcapng` if `netsh trace` made it".into()
    } else {
        format!(
            "it is neither an SCL file nor a capture in pcap or pcapng; if Wireshark opens it, {CONVERT}"
        )
    }
}

/// The plain capture in a file, which may be compressed.
pub(crate) fn unpack<'a>(mut file: impl BufRead + 'a) -> Result<Box<dyn BufRead + 'a>> {
    let start = file.fill_buf()?;
    let (name, unpacked): (_, Box<dyn Read>) = if start.starts_with(GZIP) {
        ("gzip", Box::new(MultiGzDecoder::new(file)))
    } else if start.starts_with(ZSTD) {
        ("Zstandard", Box::new(ZstdFrames { file, frame: None }))
    } else if start.starts_with(LZ4) {
        ("LZ4", Box::new(Lz4Frames(Lz4Decoder::new(file))))
    } else {
        return Ok(Box::new(file));
    };
    let mut unpacked = BufReader::new(unpacked);
    match unpacked.fill_buf() {
        Err(why) => {
            Err(Error::Compressed(format!("it is compressed with {name}, and is damaged: {why}")))
        }
        Ok(start) if !is_plain_capture(start) => Err(Error::Compressed(format!(
            "it is compressed with {name}, and holds no pcap or pcapng capture; unpack it first"
        ))),
        Ok(_) => Ok(Box::new(unpacked)),
    }
}

/// Reads every frame of a Zstandard file. The library's reader ends with the first.
struct ZstdFrames<R> {
    file: R,
    frame: Option<FrameDecoder>,
}

impl<R: BufRead> Read for ZstdFrames<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(frame) = &mut self.frame {
                while frame.can_collect() == 0 && !frame.is_finished() {
                    let one_block = ruzstd::decoding::BlockDecodingStrategy::UptoBlocks(1);
                    frame.decode_blocks(&mut self.file, one_block).map_err(io::Error::other)?;
                }
                if frame.can_collect() > 0 {
                    return frame.read(into);
                }
            }
            if self.file.fill_buf()?.is_empty() {
                return Ok(0);
            }
            let next = StreamingDecoder::new(&mut self.file).map_err(io::Error::other)?;
            self.frame = Some(next.into_frame_decoder());
        }
    }
}

/// Reads every frame of an LZ4 file. The library's reader pauses after each.
struct Lz4Frames<R: Read>(Lz4Decoder<R>);

impl<R: BufRead> Read for Lz4Frames<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.0.read(into)?;
            if count > 0 || into.is_empty() || self.0.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
        }
    }
}
