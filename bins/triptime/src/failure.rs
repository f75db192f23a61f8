use std::process::ExitCode;

use triptime_runner::Ending;
use triptime_scenario::Mistake;

/// The exit code for bad usage or input, which clap uses too.
const BAD_INPUT: u8 = 2;

/// Why a command stopped.
pub(crate) enum Failure {
    Scenario(Box<Mistake>),
    /// Something else that the user gave.
    Input(anyhow::Error),
    /// The host.
    Other(anyhow::Error),
}

impl Failure {
    /// For an error in something that the user gave.
    pub(crate) fn input(error: impl Into<anyhow::Error>) -> Self {
        Self::Input(error.into())
    }

    pub(crate) fn report(self) -> ExitCode {
        let (text, code) = match self {
            Self::Scenario(mistake) => (format!("{:?}", miette::Report::new(*mistake)), BAD_INPUT),
            Self::Input(error) => (format!("error: {error:#}"), BAD_INPUT),
            Self::Other(error) => (format!("error: {error:#}"), Ending::NotRun as u8),
        };
        eprintln!("{text}");
        code.into()
    }
}

impl From<Box<Mistake>> for Failure {
    fn from(mistake: Box<Mistake>) -> Self {
        Self::Scenario(mistake)
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Other(error)
    }
}
