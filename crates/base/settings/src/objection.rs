/// Why a cell will not run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Objection {
    /// The scenario is wrong. Nothing runs.
    #[error("{problem}; {fix}")]
    Invalid {
        /// The key to point at.
        key: &'static str,
        /// What is wrong.
        problem: String,
        /// What to write.
        fix: String,
    },
    /// Each value is valid, but they cannot work together. The other cells run.
    #[error("{0}")]
    Unsupported(String),
}
