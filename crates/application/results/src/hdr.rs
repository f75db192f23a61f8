//! HdrHistogram's own formats: interval logs (`.hlog`) and percentile tables (`.hgrm`).

use std::fs::{self, File, OpenOptions};
use std::io::{BufWriter, Read, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::ZlibDecoder;
use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{
    IntervalLogIterator, IntervalLogWriterBuilder, LogEntry,
};
use triptime_measure::{Distribution, Histogram, Percentile, decode_histogram, histogram};

use crate::Folder;

const LEGEND: &str =
    r#""StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram""#;

/// An interval log being written. It holds one metric, untagged, which every reader understands.
///
/// The file is open only while an interval is written, since all cells of a test have logs at once.
pub struct IntervalLog {
    path: PathBuf,
    began: Instant,
    written_to: Duration,
}

impl IntervalLog {
    /// Those of a cell's `latency` and `since_due`.
    pub fn names(id: &str) -> [String; 2] {
        [format!("histograms/{id}.hlog"), format!("histograms/since_due/{id}.hlog")]
    }

    /// Starts a log whose first interval begins now.
    pub fn create(folder: &Folder, name: &str) -> Result<Self> {
        Self::rewrite(folder, name, SystemTime::now())
    }

    pub(crate) fn rewrite(folder: &Folder, name: &str, start: SystemTime) -> Result<Self> {
        Self::begin(folder.rewrite(name)?, folder.inside(name)?, start)
    }

    fn begin(mut file: BufWriter<File>, path: PathBuf, start: SystemTime) -> Result<Self> {
        let mut write = || {
            IntervalLogWriterBuilder::new()
                .add_comment("[Histogram log format version 1.3]")
                .add_comment("[Values are nanoseconds]")
                .with_start_time(start)
                .with_base_time(start)
                .begin_log_with(&mut file, &mut V2DeflateSerializer::new())?;
            writeln!(file, "{LEGEND}")?;
            file.flush()
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Ok(Self { path, began: Instant::now(), written_to: Duration::ZERO })
    }

    /// Lets the next interval begin now, after a time in which the cell was silent.
    pub fn resume(&mut self) {
        self.written_to = self.began.elapsed();
    }

    /// Appends the interval that ends now.
    pub fn append(&mut self, interval: &Histogram) -> Result<()> {
        self.write(interval, [self.written_to, self.began.elapsed()])
    }

    pub(crate) fn write(
        &mut self,
        interval: &Histogram,
        [start, end]: [Duration; 2],
    ) -> Result<()> {
        let mut line = Vec::new();
        IntervalLogWriterBuilder::new()
            .begin_log_with(&mut line, &mut V2DeflateSerializer::new())?
            .write_histogram(interval, start, end - start, None)?;
        self.written_to = end;
        let file = OpenOptions::new().append(true).open(&self.path);
        file.and_then(|mut file| file.write_all(&line))
            .with_context(|| format!("cannot write {}", self.path.display()))
    }
}

impl Folder {
    /// The sum of a log's untagged intervals.
    pub fn read_log(&self, name: &str) -> Result<Histogram> {
        let path = self.inside(name)?;
        let read = || {
            let mut sum = histogram();
            for entry in IntervalLogIterator::new(&fs::read(&path)?) {
                if let LogEntry::Interval(interval) =
                    entry.map_err(|_| anyhow!("it is not an HdrHistogram interval log"))?
                    && interval.tag().is_none()
                {
                    let encoded = STANDARD.decode(interval.encoded_histogram())?;
                    sum.add(decode_histogram(&inflate(encoded)?)?)?;
                }
            }
            anyhow::Ok(sum)
        };
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Writes a percentile table in microseconds. From the highest percentile that the count
    /// supports, it goes straight to the maximum.
    pub fn write_percentiles(&self, name: &str, samples: &Distribution) -> Result<()> {
        write_percentiles(self.rewrite(name)?, samples).with_context(|| self.cannot_write(name))
    }
}

fn write_percentiles(mut file: impl Write, samples: &Distribution) -> std::io::Result<()> {
    let (histogram, count) = (samples.histogram(), samples.count());
    let micros = |nanos: u64| nanos as f64 / 1e3;
    writeln!(
        file,
        "{:>12} {:>14} {:>10} {:>14}\n",
        "Value", "Percentile", "TotalCount", "1/(1-Percentile)"
    )?;
    let (supported, mut total) = (Percentile::highest_supported(count), 0);
    for step in
        histogram.iter_quantiles(5).take_while(|step| step.quantile_iterated_to() <= supported)
    {
        total += step.count_since_last_iteration();
        let value = micros(step.value_iterated_to().min(samples.max().0));
        let quantile = step.quantile_iterated_to();
        writeln!(file, "{value:12.3} {quantile:2.12} {total:10} {:14.2}", 1.0 / (1.0 - quantile))?;
    }
    let [mean, deviation, max] =
        [samples.mean(), samples.stddev(), samples.max()].map(|time| micros(time.0));
    writeln!(file, "{max:12.3} {:2.12} {count:10}", 1.0)?;
    writeln!(file, "#[Mean    = {mean:12.3}, StdDeviation   = {deviation:12.3}]")?;
    writeln!(file, "#[Max     = {max:12.3}, Total count    = {count:12}]")?;
    let sub_buckets = 2 * histogram.distinct_values() / (usize::from(histogram.buckets()) + 1);
    writeln!(file, "#[Buckets = {:12}, SubBuckets     = {sub_buckets:12}]", histogram.buckets())?;
    file.flush()
}

/// The library would do this itself, but then believe whatever length it finds inside.
fn inflate(encoded: Vec<u8>) -> Result<Vec<u8>> {
    const COOKIE: [u8; 4] = [0x1c, 0x84, 0x93, 0x14];
    const LARGEST: u64 = 16 << 20;
    let Some([_, _, _, _, deflated @ ..]) = encoded.strip_prefix(&COOKIE) else {
        return Ok(encoded);
    };
    let mut inflated = Vec::new();
    let length = ZlibDecoder::new(deflated).take(LARGEST + 1).read_to_end(&mut inflated)?;
    ensure!(length as u64 <= LARGEST, "a histogram is larger than the limit of 16 MiB");
    Ok(inflated)
}

#[cfg(test)]
mod tests {
    use triptime_measure::Nanos;

    use super::*;

    #[test]
    fn logs_that_java_wrote_are_read() {
        let Some(corpus) = triptime_testkit::corpus() else { return };
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::create(scratch.path(), "").unwrap();
        std::os::unix::fs::symlink(corpus.join("hdr"), scratch.path().join("hdr")).unwrap();
        let read = |name: &str| folder.read_log(&format!("hdr/{name}")).unwrap();
        // The counts that HdrHistogram's own tests give for these files.
        assert_eq!(read("jHiccup-2.0.7S.logV2.hlog").len(), 48_761);
        assert_eq!(read("tagged-Log.logV2.hlog").len(), 32_290 / 2);
    }

    #[test]
    fn a_compressed_histogram_that_claims_or_holds_too_much_is_refused() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::create(scratch.path(), "").unwrap();
        let header = [0x1c, 0x84, 0x93, 0x13, 0xff, 0xff, 0xff, 0xff];
        for (zeros, cause) in [(32, "does not fit it"), ((16 << 20) - 7, "limit of 16 MiB")] {
            let mut encoded = vec![0x1c, 0x84, 0x93, 0x14, 0, 0, 0, 0];
            let inside = header.chain(std::io::repeat(0).take(zeros));
            let mut deflated = flate2::read::ZlibEncoder::new(inside, flate2::Compression::fast());
            deflated.read_to_end(&mut encoded).unwrap();
            folder
                .replace("a.hlog", &format!("0.0,1.0,1.0,{}\n", STANDARD.encode(encoded)))
                .unwrap();
            let error = format!("{:#}", folder.read_log("a.hlog").unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn the_percentile_table_stops_where_the_samples_do() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::create(scratch.path(), "").unwrap();
        folder.write_percentiles("a.hgrm", &(1..=1000).map(Nanos).collect()).unwrap();
        let table = fs::read_to_string(scratch.path().join("a.hgrm")).unwrap();
        let rows: Vec<Vec<_>> =
            table.lines().map(|line| line.split_whitespace().collect()).collect();
        assert!(rows.contains(&vec!["0.500", "0.500000000000", "500", "2.00"]), "{table}");
        let [last_step, maximum] = [5, 4].map(|from_end| &rows[rows.len() - from_end]);
        assert_eq!(
            (last_step[1], &maximum[..]),
            ("0.996875000000", &["1.000", "1.000000000000", "1000"][..])
        );
    }
}
