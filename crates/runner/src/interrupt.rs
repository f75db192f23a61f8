use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;

use crate::Ending;

/// Whether the user has asked the run to stop.
#[derive(Clone)]
pub(crate) struct Interrupt(watch::Receiver<bool>);

impl Interrupt {
    /// The first Ctrl-C or SIGTERM asks. A second does not wait for the results.
    pub(crate) fn listen() -> Result<Self> {
        let (asked, listener) = watch::channel(false);
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        tokio::spawn(async move {
            loop {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
                if asked.send_replace(true) {
                    std::process::exit(Ending::NotRun as i32);
                }
            }
        });
        Ok(Self(listener))
    }

    pub(crate) fn is_set(&self) -> bool {
        *self.0.borrow()
    }

    pub(crate) async fn wait(&self) {
        self.0.clone().wait_for(|asked| *asked).await.ok();
    }
}
