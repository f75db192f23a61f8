//! Makes plain pcap of tcpdump's other variants, which no library reads.
//!
//! They differ from it only by further octets in each record's header. Their magic numbers do not
//! say how many, so each length is tried on the file's first records, as Wireshark does.

use std::collections::VecDeque;
use std::io::{self, BufRead, Cursor, Read};

const MICROSECONDS: u32 = 0xa1b2_c3d4;
const NANOSECONDS: u32 = 0xa1b2_3c4d;
const MODIFIED: u32 = 0xa1b2_cd34;

const FILE_HEADER: usize = 24;
const RECORD_HEADER: usize = 16;
/// The longest frame that libpcap writes.
const LONGEST_FRAME: u32 = 256 << 10;
const OCTETS_TRIED: u64 = 64 << 10;

#[derive(Clone, Copy)]
enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    /// The word with this index in a header.
    fn word(self, header: &[u8], index: usize) -> Option<u32> {
        let octets = *header.get(4 * index..)?.first_chunk()?;
        Some(match self {
            Self::Little => u32::from_le_bytes(octets),
            Self::Big => u32::from_be_bytes(octets),
        })
    }

    fn octets(self, word: u32) -> [u8; 4] {
        match self {
            Self::Little => word.to_le_bytes(),
            Self::Big => word.to_be_bytes(),
        }
    }
}

fn magic(start: &[u8]) -> Option<(u32, ByteOrder)> {
    let in_order = |order: ByteOrder| Some((order.word(start, 0)?, order));
    let mut readings = [ByteOrder::Little, ByteOrder::Big].into_iter().filter_map(in_order);
    readings.find(|(magic, _)| [MICROSECONDS, NANOSECONDS, MODIFIED].contains(magic))
}

pub(crate) fn is_pcap(start: &[u8]) -> bool {
    magic(start).is_some()
}

/// Reads any variant of pcap as the plain one.
pub(crate) fn plain<'a>(mut file: impl BufRead + 'a) -> Box<dyn Read + 'a> {
    let mut start = Vec::new();
    // What was read before a failure is still worth having, so the failure comes after it.
    let failure = file.by_ref().take(OCTETS_TRIED).read_to_end(&mut start).err();
    let rest = Failure(failure).chain(file);
    let Some((magic, order)) = magic(&start) else {
        return Box::new(Cursor::new(start).chain(rest));
    };
    let candidates: &[usize] = match magic {
        // Plain, Nokia's, and Red Hat 6.1's.
        MICROSECONDS => &[0, 4, 8],
        // Kuznetzov's, and SuSE 6.3's.
        MODIFIED => &[8, 12],
        _ => &[0],
    };
    let records = start.get(FILE_HEADER..).unwrap_or_default();
    let fit = |extra: &&usize| std::cmp::Reverse(plausible_records(records, order, **extra));
    let extra = candidates.iter().min_by_key(fit).copied().unwrap_or(0);
    if magic == MODIFIED {
        start[..4].copy_from_slice(&order.octets(MICROSECONDS));
    }
    let whole = Cursor::new(start).chain(rest);
    if extra == 0 {
        return Box::new(whole);
    }
    Box::new(Trimmed {
        source: io::BufReader::new(whole),
        order,
        extra,
        header: VecDeque::new(),
        left: FILE_HEADER as u64,
    })
}

/// How many headers in a row make sense if each has `extra` octets more, and whether they end with `records`.
fn plausible_records(mut records: &[u8], order: ByteOrder, extra: usize) -> (usize, bool) {
    const A_YEAR: u32 = 366 * 86_400;
    let first_second = order.word(records, 0).unwrap_or(0);
    let mut count = 0;
    while let [Some(second), Some(microsecond), Some(captured), Some(length)] =
        [0, 1, 2, 3].map(|index| order.word(records, index))
        && second.abs_diff(first_second) < A_YEAR
        && microsecond < 1_000_000
        && (1..=length.min(LONGEST_FRAME)).contains(&captured)
    {
        count += 1;
        match records.get(RECORD_HEADER + extra + captured as usize..) {
            Some(rest) => records = rest,
            None => return (count, false),
        }
    }
    (count, records.is_empty())
}

/// Fails once with its error, if it has one, and is empty otherwise.
struct Failure(Option<io::Error>);

impl Read for Failure {
    fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
        self.0.take().map_or(Ok(0), Err)
    }
}

/// Leaves out the further octets of each record's header.
struct Trimmed<R> {
    source: R,
    order: ByteOrder,
    extra: usize,
    /// What is still to be passed on of the current record's header.
    header: VecDeque<u8>,
    /// The octets to pass on as they are, before the next header.
    left: u64,
}

impl<R: BufRead> Read for Trimmed<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        if self.header.is_empty() && self.left == 0 && !self.source.fill_buf()?.is_empty() {
            let mut header = vec![0; RECORD_HEADER + self.extra];
            self.source.read_exact(&mut header)?;
            self.left = self.order.word(&header, 2).unwrap_or(0).into();
            header.truncate(RECORD_HEADER);
            self.header = header.into();
        }
        if !self.header.is_empty() {
            return self.header.read(into);
        }
        let count = self.source.by_ref().take(self.left).read(into)?;
        self.left -= count as u64;
        Ok(count)
    }
}
