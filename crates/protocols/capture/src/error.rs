/// Why a capture, or one of its frames, cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is compressed, and what it holds is damaged or is no capture.
    #[error("{0}")]
    Compressed(String),
    /// The file's header is damaged.
    #[error("its header is damaged or cut short: {0}")]
    BadHeader(String),
    /// The file ends within a frame.
    #[error("it is cut short")]
    CutShort,
    /// A later part of the file is damaged.
    #[error("{0}")]
    Damaged(String),
    /// It has more than [`MAX_STREAMS`](crate::MAX_STREAMS).
    #[error("{0}")]
    TooManyStreams(String),
    /// A frame breaks the rules of its protocol's encoding.
    #[error(transparent)]
    Undecodable(#[from] triptime_wire::Error),
    /// A frame is wrong in another way, or a named part of it is.
    #[error("{0}")]
    Malformed(String),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Sorts a failure of the reader of pcap or pcapng by its root cause.
    pub(crate) fn of_container(failure: &(dyn std::error::Error + 'static)) -> Self {
        match (failure.source(), failure.downcast_ref::<std::io::Error>()) {
            (Some(cause), _) => Self::of_container(cause),
            (_, Some(io)) if io.kind() == std::io::ErrorKind::UnexpectedEof => Self::CutShort,
            _ => Self::Damaged(failure.to_string()),
        }
    }

    /// Wraps a fault with the part of the frame that has it.
    pub(crate) fn within<E: std::fmt::Display>(
        part: impl std::fmt::Display,
    ) -> impl FnOnce(E) -> Self {
        move |cause| Self::Malformed(format!("{part}: {cause}"))
    }
}
