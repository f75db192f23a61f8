use anyhow::{Context, Result, ensure};
use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::net::UnixStream;
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use crate::VERSION;

/// Twice the largest reply, which is a full capture buffer.
const MAX_FRAME: usize = 32 << 20;

/// One connection, from either side.
pub struct Channel(Framed<UnixStream, LengthDelimitedCodec>);

impl Channel {
    /// Exchanges versions on a new connection.
    pub async fn greet(stream: UnixStream) -> Result<Self> {
        let framed = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME).new_framed(stream);
        let mut channel = Self(framed);
        channel.send(&VERSION).await?;
        let theirs: u32 = channel.receive().await?.context("the connection closed at once")?;
        ensure!(
            theirs == VERSION,
            "the other side speaks version {theirs} of the control API, and this build version {VERSION}"
        );
        Ok(channel)
    }

    /// Sends one message.
    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        Ok(self.0.send(tokio_util::bytes::Bytes::from(rmp_serde::to_vec(message)?)).await?)
    }

    /// The next message, or `None` once the other side has closed. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        let Some(frame) = self.0.next().await else { return Ok(None) };
        Ok(Some(rmp_serde::from_slice(&frame?).context("a control message does not decode")?))
    }
}
