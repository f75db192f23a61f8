//! Appends to a log on a thread of its own, so that a slow or full disk holds nothing else up.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;
use triptime_logbook::{Line, LogFolder, LogName};

use crate::{Error, Result};

/// While the disk is full, so much waits in memory: more than a day of most streams. Later lines
/// are dropped, and their intervals become gaps.
const MOST_WAITING: usize = 16 << 20;
const RETRY: Duration = Duration::from_millis(500);
/// For how long the disk is still tried after the job has ended.
const LAST_CHANCE: Duration = Duration::from_secs(3600);
/// The most that one request collects.
const CHUNK: u64 = 1 << 20;

pub(super) struct Log {
    lines: mpsc::Sender<Vec<u8>>,
    written: oneshot::Receiver<()>,
}

impl Log {
    pub(super) fn create(log_folder: &LogFolder, name: LogName, first: &Line) -> Result<Self> {
        let path = log_folder.path(name);
        let create = || {
            fs::create_dir_all(&log_folder.0)?;
            let mut file = File::options().append(true).create_new(true).open(&path)?;
            // A soak that could log nothing must not begin, nor leave a file with each try.
            file.write_all(&first.encode()).inspect_err(|_| drop(fs::remove_file(&path)))?;
            io::Result::Ok(file)
        };
        let file = create().map_err(Error::during(format!("cannot write {}", path.display())))?;
        let ((lines, queue), (done, written)) = (mpsc::channel(), oneshot::channel());
        std::thread::Builder::new().name("log".into()).spawn(move || {
            keep_writing(&file, &queue);
            done.send(()).ok();
        })?;
        Ok(Self { lines, written })
    }

    pub(super) fn write(&self, line: &Line) {
        self.lines.send(line.encode()).ok();
    }

    /// Waits a little for the last line to be on the disk.
    pub(super) async fn close(self) {
        drop(self.lines);
        tokio::time::timeout(4 * RETRY, self.written).await.ok();
    }
}

/// A write that is cut short goes on where it stopped, so a full disk tears no line.
fn keep_writing(mut file: &File, queue: &Receiver<Vec<u8>>) {
    let (mut waiting, mut closed, mut is_failing) = (Vec::new(), None, false);
    loop {
        match queue.recv_timeout(RETRY) {
            Ok(line) => {
                for line in [line].into_iter().chain(queue.try_iter()) {
                    if waiting.len() < MOST_WAITING {
                        waiting.extend(line);
                    }
                }
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(_)
                if waiting.is_empty()
                    || closed.get_or_insert_with(Instant::now).elapsed() > LAST_CHANCE =>
            {
                return;
            }
            Err(_) => std::thread::sleep(RETRY),
        }
        let mut write = || {
            while !waiting.is_empty() {
                waiting.drain(..file.write(&waiting)?);
                file.sync_data()?;
            }
            io::Result::Ok(())
        };
        let failure = write().err();
        match (std::mem::replace(&mut is_failing, failure.is_some()), failure) {
            (false, Some(error)) => {
                tracing::error!(%error, "a log cannot be written; its lines wait in memory")
            }
            (true, None) => tracing::info!("a log is being written again"),
            _ => {}
        }
    }
}

/// Some of a log's octets, from `from` on.
pub(crate) fn read(log_folder: &LogFolder, name: LogName, from: u64) -> Result<Vec<u8>> {
    let (mut file, mut octets) = (File::open(log_folder.path(name))?, Vec::new());
    file.seek(SeekFrom::Start(from))?;
    file.take(CHUNK).read_to_end(&mut octets)?;
    Ok(octets)
}
