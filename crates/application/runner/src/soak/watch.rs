//! One daemon's part in one stream.

use std::fs::{self, File};
use std::io::Write;

use anyhow::{Context, Result};
use triptime_control::{Client, DaemonAddress, Enquiry, Request};
use triptime_results::soak::LogFolder;

pub(super) struct Watch {
    name: String,
    dial: DaemonAddress,
    owner: u64,
    stream: u16,
    /// `None` after a failure, until the next call has connected again.
    client: Option<Client>,
}

impl Watch {
    pub(super) fn new(name: String, dial: DaemonAddress, owner: u64, stream: usize) -> Self {
        Self { name, dial, owner, stream: stream as u16, client: None }
    }

    /// Its daemon's name and address.
    pub(super) fn daemon(&self) -> (String, DaemonAddress) {
        (self.name.clone(), self.dial.clone())
    }

    /// Returns how many parts are running there. With `log_folder`, brings its copies of their logs up to
    /// date. A copy's own length says where to go on, so nothing is ever fetched into it twice.
    pub(super) async fn look(&mut self, log_folder: Option<&LogFolder>) -> Result<usize> {
        let was_connected = self.client.is_some();
        match self.look_once(log_folder).await {
            Err(_) if was_connected => self.look_once(log_folder).await,
            looked => looked,
        }
    }

    async fn look_once(&mut self, log_folder: Option<&LogFolder>) -> Result<usize> {
        let mut client = self.connection().await?;
        let (running, logs) = client.stream(self.owner, self.stream).await?;
        for (log_folder, (log, length)) in log_folder.into_iter().cycle().zip(logs) {
            let path = log_folder.path(log);
            let mut held = fs::metadata(&path).map_or(0, |metadata| metadata.len());
            while held < length {
                let octets = client.collect(self.owner, log, held).await?;
                let append = || {
                    fs::create_dir_all(&log_folder.0)?;
                    File::options().append(true).create(true).open(&path)?.write_all(&octets)
                };
                append().with_context(|| {
                    format!("cannot write {}; {} keeps its log", path.display(), self.name)
                })?;
                held = if octets.is_empty() { length } else { held + octets.len() as u64 };
            }
        }
        self.client = Some(client);
        Ok(running)
    }

    pub(super) async fn cease(&mut self) -> Result<()> {
        let request = Request::Enquire(Enquiry::Cease { owner: self.owner, stream: self.stream });
        // One that has stood idle may be dead.
        Ok(Client::connect(&self.name, &self.dial).await?.order(&request).await?)
    }

    async fn connection(&mut self) -> Result<Client> {
        match self.client.take() {
            Some(client) => Ok(client),
            None => Ok(Client::impatient(&self.name, &self.dial).await?),
        }
    }
}
