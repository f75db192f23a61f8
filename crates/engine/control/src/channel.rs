use std::io;

use futures_util::{SinkExt, StreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::codec::{Framed, LengthDelimitedCodec};

use crate::{Error, Result, VERSION};

/// Twice the largest reply, which is a full capture buffer.
const MAX_FRAME: usize = 32 << 20;

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// One connection, from either side.
pub struct Channel(Framed<Box<dyn Stream>, LengthDelimitedCodec>);

impl Channel {
    /// Exchanges versions on a new connection.
    pub async fn greet(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Self> {
        let stream: Box<dyn Stream> = Box::new(stream);
        let framed = LengthDelimitedCodec::builder().max_frame_length(MAX_FRAME).new_framed(stream);
        let mut channel = Self(framed);
        channel.send(&VERSION).await?;
        let theirs: u32 = channel
            .receive()
            .await?
            .ok_or_else(|| Error::Lost("the connection closed at once".into()))?;
        if theirs != VERSION {
            return Err(Error::OtherVersion(format!(
                "the other side speaks version {theirs} of the control API, and this build version {VERSION}"
            )));
        }
        Ok(channel)
    }

    /// Sends one message.
    pub async fn send(&mut self, message: &impl Serialize) -> Result<()> {
        Ok(self.0.send(tokio_util::bytes::Bytes::from(rmp_serde::to_vec(message)?)).await?)
    }

    /// The next message, or `None` once the other side has closed. Safe to cancel.
    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<Option<T>> {
        // TLS reports a process that ends without a farewell so. Each frame has its own length.
        let is_end = |read: &io::Result<_>| {
            read.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::UnexpectedEof)
        };
        let Some(frame) = self.0.next().await.filter(|read| !is_end(read)) else { return Ok(None) };
        Ok(Some(rmp_serde::from_slice(&frame?).map_err(Error::Undecodable)?))
    }
}
