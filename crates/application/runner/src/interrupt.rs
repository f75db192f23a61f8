use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::Ending;

/// Whether the run has been asked to stop, and if so whether by Ctrl-C.
#[derive(Clone)]
pub(crate) struct Interrupt(watch::Receiver<Option<bool>>);

impl Interrupt {
    /// The first Ctrl-C or SIGTERM asks. A second does not wait for the results.
    pub(crate) fn listen() -> Result<Self> {
        let (asked, listener) = watch::channel(None);
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::spawn(async move {
            loop {
                let is_ctrl_c = tokio::select! {
                    _ = interrupt.recv() => true,
                    _ = terminate.recv() => false,
                };
                if asked.send_replace(Some(is_ctrl_c)).is_some() {
                    std::process::exit(Ending::NotRun as i32);
                }
            }
        });
        Ok(Self(listener))
    }

    pub(crate) fn is_set(&self) -> bool {
        self.0.borrow().is_some()
    }

    pub(crate) fn is_ctrl_c(&self) -> bool {
        *self.0.borrow() == Some(true)
    }

    pub(crate) async fn wait(&self) {
        self.0.clone().wait_for(Option::is_some).await.ok();
    }
}
