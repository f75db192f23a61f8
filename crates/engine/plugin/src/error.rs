use std::fmt;

/// Why a plug-in could not do what was asked.
///
/// Any library's error converts into it with `?`. Rust allows that only for a type that does not
/// itself implement [`std::error::Error`].
#[derive(Debug)]
pub enum Error {
    /// This host cannot do it, though nothing is broken. An optional test is then skipped.
    HostLacks(String),
    /// The plug-in has no such function.
    Unsupported(String),
    /// It was not given something that it needs, or was called in the wrong state.
    NotReady(&'static str),
    /// The traffic or its protection was not what the cell names, so its figures would be wrong.
    NotAsNamed(String),
    /// A connection, a tunnel or another program failed.
    Broken(String),
    /// The operating system or a library failed. The engine knows no protocol, so the type is open.
    Library(Box<dyn std::error::Error + Send + Sync>),
}

/// A value, or a plug-in's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// Wraps a failure with the step that it stopped.
    pub fn during<E: Into<Self>>(step: impl Into<String>) -> impl FnOnce(E) -> Self {
        |cause| match cause.into() {
            Self::HostLacks(what) => Self::HostLacks(format!("{}: {what}", step.into())),
            cause => Self::Broken(format!("{}: {cause}", step.into())),
        }
    }
}

impl<E: std::error::Error + Send + Sync + 'static> From<E> for Error {
    fn from(cause: E) -> Self {
        Self::Library(Box::new(cause))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HostLacks(text)
            | Self::Unsupported(text)
            | Self::NotAsNamed(text)
            | Self::Broken(text) => text.fmt(f),
            Self::NotReady(text) => text.fmt(f),
            Self::Library(failure) => {
                failure.fmt(f)?;
                let mut causes = std::iter::successors(failure.source(), |cause| cause.source());
                causes.try_for_each(|cause| write!(f, ": {cause}"))
            }
        }
    }
}
