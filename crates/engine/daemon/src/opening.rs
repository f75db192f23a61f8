//! The wait for an end or a path element to open.
//!
//! On a slow host, the kernel may first load modules, and another program may have to start. The
//! caller hears of the daemon meanwhile, or it would take the daemon to hang.

use std::pin::pin;
use std::time::Duration;

use tokio::time::timeout;
use triptime_control::{Channel, Reply};

use crate::{Error, Result};

const MOST_SECONDS: u32 = 60;

/// Waits for `opening`, and tells `caller` every second that it is still under way.
pub(crate) async fn with_signs_of_life<T>(
    caller: &mut Channel,
    opening: impl Future<Output = Result<T>>,
) -> Result<T> {
    let sign_of_life = async || Ok(caller.send(&Reply::Progress(0)).await?);
    wait(opening, Duration::from_secs(1), sign_of_life).await
}

async fn wait<T>(
    opening: impl Future<Output = Result<T>>,
    second: Duration,
    mut sign_of_life: impl AsyncFnMut() -> Result<()>,
) -> Result<T> {
    let mut opening = pin!(opening);
    for _ in 0..MOST_SECONDS {
        match timeout(second, &mut opening).await {
            Ok(opened) => return opened,
            Err(_) => sign_of_life().await?,
        }
    }
    Err(Error::Broken(format!("it was not ready after {MOST_SECONDS} s")))
}

#[cfg(test)]
mod tests {
    use tokio::sync::watch;

    use super::*;

    /// Opens something that is ready after `seconds`. Returns the outcome, and the signs of life.
    async fn open_in(seconds: u32) -> (Result<()>, u32) {
        let (signs, mut passed) = watch::channel(0);
        let opening = async {
            passed.wait_for(|&passed| passed >= seconds).await.unwrap();
            Ok(())
        };
        let sign_of_life = async || {
            signs.send_modify(|signs| *signs += 1);
            Ok(())
        };
        let opened = wait(opening, Duration::ZERO, sign_of_life).await;
        (opened, *signs.borrow())
    }

    #[tokio::test]
    async fn a_slow_opening_gives_a_sign_of_life_every_second() {
        assert!(matches!(open_in(0).await, (Ok(()), 0)));
        assert!(matches!(open_in(25).await, (Ok(()), 25)));
    }

    #[tokio::test]
    async fn an_opening_that_hangs_is_given_up() {
        let (opened, signs) = open_in(u32::MAX).await;
        assert_eq!(opened.unwrap_err().to_string(), "it was not ready after 60 s");
        assert_eq!(signs, MOST_SECONDS);
    }
}
