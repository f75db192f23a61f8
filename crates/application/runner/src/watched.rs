//! Passes a file on to a cell's ends when it changes while they run, as a CRL may.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use triptime_control::{Client, DaemonAddress, Enquiry, Request};
use triptime_plugin::Secret;
use triptime_scenario::Cell;

use crate::context::Context;

const LOOK_EVERY: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_secs(2);

/// The watched files of one stream.
pub(crate) struct Watched {
    stream: u16,
    files: Vec<File>,
}

struct File {
    key: &'static str,
    path: PathBuf,
    /// What the ends have, if that is known.
    content: Option<Secret>,
    /// Why its present content has not reached them.
    complaint: Option<String>,
}

impl Watched {
    /// For ends that have just been opened with the cell's files.
    pub(crate) fn new(cell: &Cell, stream: u16) -> Self {
        let file = |(key, path): &(&'static str, PathBuf)| File {
            key,
            path: path.clone(),
            content: cell.files.get(*key).cloned(),
            complaint: None,
        };
        Self { stream, files: cell.watched.iter().map(file).collect() }
    }

    /// For ends that an earlier runner may have opened.
    pub(crate) fn of_unknown_content(cell: &Cell, stream: u16) -> Self {
        let mut watched = Self::new(cell, stream);
        watched.files.iter_mut().for_each(|file| file.content = None);
        watched
    }

    /// Sends `daemons` each file that has changed. If that fails, the ends keep what they have.
    pub(crate) async fn pass_on(
        &mut self,
        context: &Context<'_>,
        daemons: &[(String, DaemonAddress)],
    ) {
        for file in &mut self.files {
            let complaint = file.pass_on(context, self.stream, daemons).await.err();
            let complaint = complaint.map(|why| format!("{why:#}"));
            if let Some(why) = complaint.as_ref().filter(|_| complaint != file.complaint) {
                let path = file.path.display();
                context
                    .progress
                    .warn(&format!("{path} has changed, but its old content still holds: {why}"));
            }
            file.complaint = complaint;
        }
    }

    /// Does so again and again.
    pub(crate) async fn keep_passing_on(
        &mut self,
        context: &Context<'_>,
        daemons: &[(String, DaemonAddress)],
    ) -> Infallible {
        while !self.files.is_empty() {
            let has_failed = self.files.iter().any(|file| file.complaint.is_some());
            tokio::time::sleep(if has_failed { RETRY_AFTER } else { LOOK_EVERY }).await;
            self.pass_on(context, daemons).await;
        }
        std::future::pending().await
    }
}

impl File {
    async fn pass_on(
        &mut self,
        context: &Context<'_>,
        stream: u16,
        daemons: &[(String, DaemonAddress)],
    ) -> Result<()> {
        let content = Secret::from(triptime_files::read(&self.path)?);
        if self.content.as_ref() == Some(&content) {
            return Ok(());
        }
        let (owner, key) = (context.owner, self.key.into());
        let request =
            Request::Enquire(Enquiry::Renew { owner, stream, key, content: content.clone() });
        for (name, dial) in daemons {
            Client::impatient(name, dial).await?.order(&request).await?;
        }
        if self.content.replace(content).is_some() {
            context.progress.warn(&format!(
                "{} has changed, and its new content now holds",
                self.path.display()
            ));
        }
        Ok(())
    }
}
