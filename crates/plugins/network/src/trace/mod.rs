//! Delays and losses that someone has measured on a real link.
//!
//! | Module | Reads |
//! |---|---|
//! | `ping` | What `ping` prints on Linux, BSD, macOS and Windows |
//! | `table` | A CSV file |

mod ping;
mod table;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use triptime_measure::Nanos;

use crate::luck::LONGEST_DELAY;

/// That is two days of `ping`.
const MOST_OCTETS: u64 = 16 << 20;
const MOST_SAMPLES: usize = 500_000;
/// Stands for a lost frame in what a daemon is sent.
const LOST: u64 = u64::MAX;

/// The one-way delay of each packet in turn, or `None` for a lost one. At least one has arrived.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trace(Vec<Option<Nanos>>);

impl Trace {
    pub(crate) fn read(path: &Path) -> Result<Self, String> {
        let mut octets = Vec::new();
        let read =
            File::open(path).and_then(|file| file.take(MOST_OCTETS + 1).read_to_end(&mut octets));
        if read.map_err(|why| why.to_string())? as u64 > MOST_OCTETS {
            return Err("it is larger than the limit of 16 MiB".into());
        }
        Self::parse(&octets)
    }

    /// Reads `ping`'s output or a CSV file. An error names the cause.
    pub fn parse(octets: &[u8]) -> Result<Self, String> {
        let text = encoding_rs::UTF_8.decode(octets).0.to_lowercase();
        let samples = if ping::is_output(&text) { ping::read(&text)? } else { table::read(&text)? };
        ensure_room(samples.len())?;
        match samples.iter().flatten().max() {
            None => Err("it holds no delay of a packet that arrived".into()),
            Some(&longest) if longest > LONGEST_DELAY => Err(format!(
                "its longest delay is {longest} each way, and the limit is {LONGEST_DELAY:#}; is the unit right?"
            )),
            Some(_) => Ok(Self(samples)),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn lost_share(&self) -> f64 {
        1.0 - self.delays().count() as f64 / self.len() as f64
    }

    /// The delay that this share of the packets that arrived stayed within.
    pub(crate) fn quantile(&self, share: f64) -> Nanos {
        let mut delays = Vec::from_iter(self.delays());
        let place = ((delays.len() - 1) as f64 * share).ceil() as usize;
        *delays.select_nth_unstable(place).1
    }

    /// The most by which a packet was quicker than the one before it.
    pub(crate) fn steepest_fall(&self) -> Nanos {
        let pairs = self.delays().zip(self.delays().cycle().skip(1));
        pairs.map(|(earlier, later)| earlier.saturating_sub(later)).max().unwrap_or_default()
    }

    /// What each frame takes beyond the least delay: forward, and back. The way back loses nothing, so
    /// that an answer has its request's delay, and a round trip is lost as often as in the trace.
    pub(crate) fn recordings(&self) -> [Vec<Option<Nanos>>; 2] {
        let least = self.quantile(0.0);
        let forward = Vec::from_iter(self.0.iter().map(|&delay| Some(delay? - least)));
        let back = forward.iter().copied().filter(Option::is_some).collect();
        [forward, back]
    }

    /// The form in which a daemon is sent it.
    pub(crate) fn to_octets(&self) -> Vec<u8> {
        self.0.iter().flat_map(|delay| delay.map_or(LOST, |delay| delay.0).to_le_bytes()).collect()
    }

    /// `None` unless `octets` hold a delay.
    pub(crate) fn from_octets(octets: &[u8]) -> Option<Self> {
        let numbers = octets.as_chunks().0.iter().map(|&number| u64::from_le_bytes(number));
        let trace = Self(numbers.map(|number| (number != LOST).then_some(Nanos(number))).collect());
        let longest = trace.delays().max()?;
        (longest <= LONGEST_DELAY).then_some(trace)
    }

    fn delays(&self) -> impl Iterator<Item = Nanos> + Clone {
        self.0.iter().flatten().copied()
    }
}

fn ensure_room(samples: usize) -> Result<(), String> {
    match samples > MOST_SAMPLES {
        true => Err(format!("it has more than the limit of {MOST_SAMPLES} packets")),
        false => Ok(()),
    }
}

/// A number that is not negative, with a decimal point or a decimal comma.
fn decimal(text: &str) -> Option<f64> {
    text.trim()
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite() && *number >= 0.0)
}
