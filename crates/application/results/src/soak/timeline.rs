//! `timeline.csv`: every event, spike and gap of a soak, in order of time.
//!
//! The rows come stream by stream, and a long soak may have millions. So they are sorted in batches,
//! which wait in temporary files until they are merged.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::fs::File;
use std::io::Seek;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use triptime_measure::Nanos;

use super::Calendar;
use crate::Folder;

const NAME: &str = "timeline.csv";
/// About 20 MB of memory.
const ROWS_IN_A_BATCH: usize = 100_000;

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Row {
    at: Nanos,
    id: String,
    what: String,
    length: Option<Nanos>,
    reason: String,
}

/// The timeline of a soak, while its rows are gathered.
pub struct TimelineFile {
    folder: Folder,
    calendar: Calendar,
    rows_in_a_batch: usize,
    rows: Vec<Row>,
    batches: Vec<File>,
}

impl TimelineFile {
    /// An empty one.
    pub fn new(folder: &Folder, calendar: Calendar) -> Self {
        let (rows, batches) = (Vec::new(), Vec::new());
        Self { folder: folder.clone(), calendar, rows_in_a_batch: ROWS_IN_A_BATCH, rows, batches }
    }

    /// Writes the file, in place of any earlier one.
    pub fn finish(mut self) -> Result<()> {
        let file = self.folder.rewrite(NAME)?;
        self.merge_into(csv::Writer::from_writer(file))
            .with_context(|| self.folder.cannot_write(NAME))
    }

    pub(super) fn add(
        &mut self,
        at: Nanos,
        id: &str,
        what: &str,
        length: Option<Nanos>,
        reason: &str,
    ) -> Result<()> {
        self.rows.push(Row { at, id: id.into(), what: what.into(), length, reason: reason.into() });
        if self.rows.len() == self.rows_in_a_batch {
            self.put_batch_aside().with_context(|| self.folder.cannot_write(NAME))?;
        }
        Ok(())
    }

    fn put_batch_aside(&mut self) -> Result<()> {
        self.rows.sort_unstable();
        let mut writer = csv::Writer::from_writer(tempfile::tempfile_in(self.folder.path())?);
        self.rows.drain(..).try_for_each(|row| writer.serialize(row))?;
        let mut batch = writer.into_inner()?;
        batch.rewind()?;
        self.batches.push(batch);
        Ok(())
    }

    fn merge_into(&mut self, mut writer: csv::Writer<impl std::io::Write>) -> Result<()> {
        self.put_batch_aside()?;
        let read = |batch| csv::Reader::from_reader(batch).into_deserialize::<Row>();
        let mut batches = Vec::from_iter(self.batches.drain(..).map(read));
        // The first row that is left of each batch, with that batch's number.
        let mut heads = BinaryHeap::new();
        for (number, batch) in batches.iter_mut().enumerate() {
            heads.extend(batch.next().transpose()?.map(|row| Reverse((row, number))));
        }
        writer.write_record(["time", "id", "what", "ns", "reason"])?;
        while let Some(Reverse((row, number))) = heads.pop() {
            writer.write_record([
                self.calendar.stamp(row.at),
                crate::csv::text(&row.id),
                row.what,
                row.length.map(|length| length.0.to_string()).unwrap_or_default(),
                crate::csv::text(&row.reason),
            ])?;
            heads.extend(batches[number].next().transpose()?.map(|row| Reverse((row, number))));
        }
        Ok(writer.flush()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_of_all_streams_are_in_order_of_time_however_many_batches_they_take() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = Folder::create(scratch.path(), "").unwrap();
        let minute = Nanos::seconds(60);
        let calendar = Calendar { start: 0, duration_ns: minute, interval_ns: minute };
        let mut timeline =
            TimelineFile { rows_in_a_batch: 2, ..TimelineFile::new(&folder, calendar) };
        for (second, id) in [(1, "a"), (4, "a"), (3, "a"), (0, "b"), (2, "b")] {
            timeline
                .add(Nanos::seconds(second), id, "late", Some(Nanos(second)), "x,\"y\"")
                .unwrap();
        }
        timeline.finish().unwrap();
        let mut reader = csv::Reader::from_path(scratch.path().join(NAME)).unwrap();
        let rows = reader.records().map(|row| row.unwrap().iter().skip(1).collect::<String>());
        let expected = ["blate0", "alate1", "blate2", "alate3", "alate4"];
        assert_eq!(Vec::from_iter(rows), expected.map(|row| format!("{row}x,\"y\"")));
    }
}
