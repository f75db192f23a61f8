/// Why an SCL file, or a part of it, cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It is another kind of file.
    #[error("{0}")]
    NotScl(String),
    /// It is past a limit of size, count or nesting.
    #[error("{0}")]
    OverLimit(String),
    /// It is not well-formed XML.
    #[error("{0}")]
    Xml(String),
    /// It is cut short, or uses XML that SCL has no use for.
    #[error("{0}")]
    Malformed(String),
    /// A reference leads nowhere, or a type cannot be laid out.
    #[error("{0}")]
    Inconsistent(String),
    /// Reading stopped at this line, for this cause.
    #[error("line {0}: {1}")]
    AtLine(u32, Box<Error>),
    /// The file at this path cannot be used, for this cause.
    #[error("cannot read {0}: {1}")]
    Unreadable(std::path::PathBuf, Box<Error>),
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// quick-xml says what is wrong only in an error's sources.
impl From<quick_xml::Error> for Error {
    fn from(error: quick_xml::Error) -> Self {
        let chain =
            std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        Self::Xml(Vec::from_iter(chain.map(ToString::to_string)).join(": "))
    }
}
