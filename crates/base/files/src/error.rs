/// Why a TOML file cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Reading or writing failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
    /// It is not TOML, or has a wrong key or value.
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
    /// Two spellings of this key stand in one table.
    #[error("`{0}` is given twice")]
    GivenTwice(String),
}

/// A value, or this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;
