//! A scenario's text, and errors that point into it.

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use miette::{Diagnostic, NamedSource, SourceSpan};
use triptime_plugin::Objection;

/// A scenario that has not been read into a plan yet.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its path or bundled name, for messages.
    pub name: String,
    /// Its text.
    pub text: String,
    /// What its paths are relative to.
    pub(crate) folder: PathBuf,
}

impl Source {
    /// A scenario that is not a file.
    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.into(), text: text.into(), folder: PathBuf::new() }
    }

    /// Reads a scenario file.
    pub fn load(path: &Path) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(path).into();
        let text = triptime_files::read_text(path)?;
        Ok(Self { name: path.display().to_string(), text, folder })
    }

    /// A short name for the scenario's result folders.
    pub fn stem(&self) -> String {
        slug(&Path::new(&self.name).file_stem().unwrap_or_default().to_string_lossy())
    }

    pub(crate) fn mistake(&self, fault: Fault) -> Mistake {
        let Fault { at, problem, fix, within } = fault;
        let Self { name, text, .. } = within.as_deref().unwrap_or(self);
        Mistake { problem, fix, at: at.into(), text: NamedSource::new(name, text.clone()) }
    }
}

/// Something wrong at a place in a scenario.
#[derive(Debug, Diagnostic, thiserror::Error)]
#[error("{problem}")]
pub struct Mistake {
    problem: String,
    #[help]
    fix: String,
    #[label]
    at: SourceSpan,
    #[source_code]
    text: NamedSource<String>,
}

pub(crate) type Span = Range<usize>;

/// A [`Mistake`] without the text.
#[derive(Debug)]
pub(crate) struct Fault {
    at: Span,
    problem: String,
    fix: String,
    /// The file that it is in, unless that is the scenario.
    within: Option<Box<Source>>,
}

impl Fault {
    pub(crate) fn new(at: &Span, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { at: at.clone(), problem: problem.into(), fix: fix.into(), within: None }
    }

    /// This fault, as one in a file that the scenario names.
    pub(crate) fn within(self, file: Source) -> Self {
        Self { within: Some(file.into()), ..self }
    }

    pub(crate) fn from_objection(at: &Span, objection: Objection) -> Self {
        match objection {
            Objection::Invalid { problem, fix, .. } => Self::new(at, problem, fix),
            Objection::Unsupported(problem) => Self::new(at, problem, "change the value"),
        }
    }
}

/// At most 48 lower-case letters, digits and hyphens.
pub(crate) fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut slug = words.collect::<Vec<_>>().join("-").to_lowercase();
    slug.truncate(48);
    if slug.is_empty() { "test".into() } else { slug }
}
