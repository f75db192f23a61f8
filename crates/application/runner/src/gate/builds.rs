//! What follows from the kinds of the two builds, debug or release.

/// Which of a gate's sides are debug builds.
#[derive(Clone, Copy, Debug)]
pub(super) struct DebugBuilds {
    pub(super) baseline: bool,
    pub(super) candidate: bool,
}

impl DebugBuilds {
    /// Why the two must not be compared: a slow baseline would let a slower candidate pass.
    pub(super) fn obstacle(self) -> Option<&'static str> {
        (self.baseline && !self.candidate).then_some(
            "the baseline is a debug build and the candidate a release build, which would hide a regression; build both in the same way",
        )
    }

    /// What a reader of the verdict must know.
    pub(super) fn note(self) -> Option<&'static str> {
        self.candidate.then_some(if self.baseline {
            "Both sides are debug builds, whose own stages are slower than a release build's."
        } else {
            "The candidate is a debug build and the baseline a release build. That alone can make it slower."
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_debug_baseline_cannot_pass_a_release_candidate_and_a_debug_candidate_is_named() {
        let of = |baseline, candidate| {
            let builds = DebugBuilds { baseline, candidate };
            (builds.obstacle().unwrap_or_default(), builds.note().unwrap_or_default())
        };
        assert_eq!(of(false, false), ("", ""));
        assert!(matches!(of(true, false), (why, "") if why.contains("hide a regression")));
        assert!(
            matches!(of(false, true), ("", note) if note.starts_with("The candidate is a debug"))
        );
        assert!(matches!(of(true, true), ("", note) if note.starts_with("Both sides are debug")));
    }
}
