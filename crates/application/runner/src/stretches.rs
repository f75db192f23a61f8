//! How a cell's measured messages are divided among a test's rounds.

/// Some of a cell's measured messages, which are sent without a break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stretch {
    /// Its place among the cell's stretches. Cells with the same one get the same jitter and luck.
    pub(crate) number: u64,
    pub(crate) messages: u64,
    pub(crate) begins_repetition: bool,
    pub(crate) ends_repetition: bool,
}

/// A cell's stretches that are still to come. They are spread evenly over the rounds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Stretches {
    /// Those of one repetition.
    messages: u64,
    repetitions: u64,
    in_a_repetition: u64,
    rounds: u64,
    taken: u64,
    is_unbroken: bool,
}

impl Stretches {
    /// No stretch has fewer than `shortest` messages, unless its repetition has. With `None`, each
    /// repetition is one stretch.
    pub(crate) fn new(messages: u64, repetitions: u64, rounds: u64, shortest: Option<u64>) -> Self {
        let most = shortest.map_or(1, |shortest| messages / shortest);
        let in_a_repetition = most.clamp(1, rounds.div_ceil(repetitions));
        let is_unbroken = shortest.is_none();
        Self { messages, repetitions, in_a_repetition, rounds, taken: 0, is_unbroken }
    }

    pub(crate) fn is_unbroken(&self) -> bool {
        self.is_unbroken
    }

    /// From now on, all that is left of a repetition is one stretch.
    pub(crate) fn keep_unbroken(&mut self) {
        self.is_unbroken = true;
    }

    pub(crate) fn is_over(&self) -> bool {
        self.taken == self.count()
    }

    /// The next stretch, if it belongs to this round or an earlier one.
    pub(crate) fn next_in(&mut self, round: u64) -> Option<Stretch> {
        if self.is_over() || self.taken * self.rounds / self.count() > round {
            return None;
        }
        let (number, first) = (self.taken, self.taken % self.in_a_repetition);
        let end = if self.is_unbroken { self.in_a_repetition } else { first + 1 };
        self.taken += end - first;
        let sent_before = |stretch: u64| self.messages * stretch / self.in_a_repetition;
        Some(Stretch {
            number,
            messages: sent_before(end) - sent_before(first),
            begins_repetition: first == 0,
            ends_repetition: end == self.in_a_repetition,
        })
    }

    fn count(&self) -> u64 {
        self.in_a_repetition * self.repetitions
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each stretch's round and its messages.
    fn spread(mut stretches: Stretches, unbroken_from: u64) -> Vec<(u64, u64)> {
        let mut found = Vec::new();
        for round in 0..stretches.rounds {
            if round == unbroken_from {
                stretches.keep_unbroken();
            }
            let of_round = std::iter::from_fn(|| stretches.next_in(round));
            found.extend(of_round.map(|stretch| (round, stretch.messages)));
        }
        assert!(stretches.is_over());
        found
    }

    #[test]
    fn every_message_is_in_one_stretch_whatever_the_counts() {
        for (messages, repetitions, shortest) in [
            (1, 1, 2),
            (31, 1, 2),
            (400, 3, 2),
            (7, 100, 2),
            (3000, 1, 200),
            (1_000_000_000, 1000, 2),
        ] {
            for unbroken_from in [0, 5, u64::MAX] {
                let stretches = Stretches::new(messages, repetitions, 32, Some(shortest));
                let found = spread(stretches, unbroken_from);
                assert_eq!(
                    found.iter().map(|stretch| stretch.1).sum::<u64>(),
                    messages * repetitions
                );
                assert!(
                    found.iter().all(|stretch| stretch.1 >= shortest.min(messages)),
                    "{found:?}"
                );
            }
        }
    }

    #[test]
    fn long_stretches_and_repetitions_are_spread_over_the_rounds() {
        let never = u64::MAX;
        assert_eq!(
            spread(Stretches::new(650, 1, 32, Some(200)), never),
            [(0, 216), (10, 217), (21, 217)]
        );
        assert_eq!(spread(Stretches::new(650, 2, 32, None), never), [(0, 650), (16, 650)]);
        assert_eq!(spread(Stretches::new(400, 1, 32, Some(2)), never).len(), 32);
    }

    #[test]
    fn a_cell_that_turns_out_to_be_busy_sends_the_rest_at_once() {
        assert_eq!(spread(Stretches::new(320, 1, 32, Some(2)), 2), [(0, 10), (1, 10), (2, 300)]);
    }
}
