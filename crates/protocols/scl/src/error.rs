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
    #[error(transparent)]
    Xml(#[from] quick_xml::Error),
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
