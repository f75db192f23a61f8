//! The gate's statistics, on a made-up host whose truth is known.
#![cfg(test)]

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use triptime_measure::{Centre, Change, Decision, Limits, Looks, RISK, median};

const LIMITS: Limits = Limits { threshold: 0.05, tolerance: 0.10 };
/// As in a gate by default.
const LOOKS: usize = 12;

/// Its speed wanders by a factor of two, turns are stalled by amounts without a finite variance,
/// and each process keeps a bias of its own, now and then a large one.
struct Host {
    random: Xoshiro256PlusPlus,
    time: f64,
    bias: f64,
}

impl Host {
    fn new(seed: u64, bias: f64) -> Self {
        Self { random: Xoshiro256PlusPlus::seed_from_u64(seed), time: seed as f64 * 37.0, bias }
    }

    /// Pareto's distribution with an index of 1.5.
    fn heavy(&mut self) -> f64 {
        self.random.random_range(1e-9..1.0f64).powf(-1.0 / 1.5) - 1.0
    }

    /// The logarithm of the ratio that one restart finds, as the gate takes it.
    fn restart(&mut self, planted: f64) -> f64 {
        let biases =
            [0.0, planted].map(|offset| offset + self.bias * (self.heavy() - self.heavy()) / 2.0);
        let mut rounds = Vec::from_iter((0..8).map(|round| {
            let mut found = [0.0; 2];
            for side in [round % 2, 1 - round % 2] {
                self.time += 1.0;
                found[side] = 0.35 * (self.time / 40.0).sin() + biases[side] + 0.01 * self.heavy();
            }
            found[1] - found[0]
        }));
        median(&mut rounds).unwrap()
    }

    fn restarts(&mut self, count: usize, planted: f64) -> Vec<f64> {
        (0..count).map(|_| self.restart(planted)).collect()
    }

    /// One figure of forty.
    fn gate(&mut self, planted: f64) -> Decision {
        let mut looks = Looks::new(Centre::Trimmed, RISK / 40.0, LOOKS);
        let mut batches = (0..=LOOKS).map(|_| self.restarts(8, planted));
        batches
            .find_map(|fresh| looks.look(&fresh, LIMITS))
            .expect("one confirmation follows the last look")
    }
}

fn decisions(planted: f64, bias: f64, wanted: Decision) -> usize {
    (0..200).filter(|&seed| Host::new(seed, bias).gate(planted) == wanted).count()
}

#[test]
fn each_end_is_wrong_no_more_often_than_its_risk() {
    for (restarts, risk, trials) in
        [(5, 0.05, 600), (8, 0.025, 1000), (32, 0.025, 400), (8, 0.001, 3000)]
    {
        let mut wrong = [0.0; 2];
        for seed in 0..trials {
            let found = Host::new(seed, 0.01).restarts(restarts, 0.07);
            let [low, high] = Change::over(&found, Centre::Trimmed, risk, seed).unwrap().interval;
            wrong[0] += f64::from(low > 0.07);
            wrong[1] += f64::from(high < 0.07);
        }
        // With two standard deviations of the count.
        let allowed = trials as f64 * risk + 2.0 * (trials as f64 * risk).sqrt();
        assert!(
            wrong.iter().all(|&count| count <= allowed),
            "{wrong:?} of {trials}, {restarts} restarts"
        );
        // An interval that is never wrong would be too wide to be of use.
        assert!(risk < 0.01 || wrong[0] + wrong[1] > 0.0, "{restarts} restarts");
    }
}

#[test]
fn no_change_and_a_gain_pass_and_fifteen_per_cent_are_caught() {
    assert!(decisions(0.0, 0.01, Decision::Pass) >= 199);
    assert_eq!(decisions(-0.3, 0.01, Decision::Pass), 200);
    assert!(decisions(0.14, 0.01, Decision::Regression) >= 198);
}

#[test]
fn a_rise_between_the_threshold_and_the_tolerance_gets_further_looks_and_is_caught() {
    let caught = decisions(0.08, 0.005, Decision::Regression);
    assert!(caught >= 190, "{caught} of 200");
    // The last look does not leave it inconclusive if it is surely under the tolerance.
    let wavering = [0.045, 0.05, 0.052, 0.053, 0.054, 0.055, 0.057, 0.06];
    assert_eq!(Looks::new(Centre::Trimmed, RISK / 40.0, 2).look(&wavering, LIMITS), None);
    assert_eq!(
        Looks::new(Centre::Trimmed, RISK / 40.0, 1).look(&wavering, LIMITS),
        Some(Decision::Pass)
    );
}

#[test]
fn a_change_right_at_either_limit_does_not_get_past_it() {
    assert_eq!(decisions(LIMITS.threshold, 0.01, Decision::Regression), 0);
    assert_eq!(decisions(LIMITS.tolerance, 0.01, Decision::Pass), 0);
}

#[test]
fn a_host_too_noisy_to_tell_is_inconclusive() {
    assert!(decisions(0.03, 0.5, Decision::Inconclusive) >= 195);
}

#[test]
fn a_suspicion_counts_only_if_fresh_restarts_bear_it_out() {
    let suspect = || {
        let mut looks = Looks::new(Centre::Trimmed, RISK, 1);
        assert_eq!(looks.look(&[0.5; 8], LIMITS), None);
        looks
    };
    assert_eq!(suspect().look(&[0.06; 8], LIMITS), Some(Decision::Regression));
    assert_eq!(suspect().look(&[0.0; 8], LIMITS), Some(Decision::Inconclusive));
}

#[test]
fn all_restarts_since_a_suspicion_bear_it_out_together() {
    let noisy = [0.02, 0.04, 0.06, 0.07, 0.08, 0.09, 0.11, 0.13];
    let mut looks = Looks::new(Centre::Trimmed, RISK, LOOKS);
    assert_eq!(looks.look(&[0.09; 32], LIMITS), None);
    assert_eq!(looks.look(&noisy, LIMITS), None);
    assert_eq!(looks.look(&noisy, LIMITS), Some(Decision::Regression));
}

#[test]
fn the_risks_of_all_looks_add_up_to_the_figures_own() {
    let mut looks = Looks::new(Centre::Trimmed, RISK, LOOKS);
    let risks = (0..LOOKS).map(|_| {
        looks.look(&[-9.0, -6.0, 0.0, 6.0, 9.0], LIMITS);
        (1.0 - looks.confidence()) / 2.0
    });
    assert!((risks.sum::<f64>() - RISK).abs() < 1e-12);
}

#[test]
fn a_loss_in_few_restarts_is_not_trimmed_away() {
    let losses = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.2];
    let limits = Limits { threshold: 0.0, tolerance: 0.001 };
    assert_eq!(
        Looks::new(Centre::Mean, RISK, 1).look(&losses, limits),
        Some(Decision::Inconclusive)
    );
    assert_eq!(Looks::new(Centre::Mean, RISK, 1).look(&[0.0; 8], limits), Some(Decision::Pass));
}

#[test]
fn too_few_restarts_never_pass() {
    let decision = Looks::new(Centre::Trimmed, RISK, 1).look(&[0.0; 4], LIMITS);
    assert_eq!(decision, Some(Decision::Inconclusive));
}
