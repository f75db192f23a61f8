//! The method of Neumann et al.: from an IEEE 2030 interface's security levels to parameter sets,
//! and from results back to the interface's ranges. `docs/ipsec.md` has the tables.

use triptime_crypto::packet::{Block, Combined, Hash};
use triptime_measure::Nanos;
use triptime_plugin::{
    Assessment, BitRate, Figures, FromValue, Key, Kind, Objection, Params, Value, variant,
};

use self::Level::{High, Low, Medium};
use crate::proposal::{Esp, Proposal};
use crate::settings::{self, ENGINE, EngineKind, TUNNEL};
use crate::strongswan::{AUTH, GROUP, Ike};

const LEVEL: Kind = Kind::Choice(&["low", "medium", "high", "l", "m", "h"]);
const INTERFACE: Key = Key::new(
    "interface",
    Kind::Choice(&["CT-12", "CT-13", "CT-14", "CT-15", "CT-29", "CT-52", "CT-53"]),
    "An interface of IEEE 2030. Without `tunnel`, it stands for every parameter set of its levels",
)
.qualifying()
.circumstance();
const CONFIDENTIALITY: Key =
    Key::new("confidentiality", LEVEL, "The level that is needed, in place of the interface's")
        .qualifying()
        .circumstance();
const INTEGRITY: Key =
    Key::new("integrity", LEVEL, "The level that is needed, in place of the interface's")
        .qualifying()
        .circumstance();
const SETS: Key = Key::new(
    "parameter_sets",
    Kind::Choice(&["current", "study"]),
    "The table from levels to parameter sets: the study's of 2015, or by default a current one without weak algorithms",
)
.qualifying().circumstance();

pub(crate) const KEYS: [Key; 4] = [INTERFACE, CONFIDENTIALITY, INTEGRITY, SETS];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Low,
    Medium,
    High,
}

impl FromValue<'_> for Level {
    fn from_value(value: &Value) -> Option<Self> {
        variant(&INTEGRITY, &[Low, Medium, High, Low, Medium, High], value)
    }
}

fn word(level: Option<Level>) -> &'static str {
    level.map_or("none", |level| ["low", "medium", "high"][level as usize])
}

/// As the study quotes it. What it leaves out is not specified.
#[derive(Clone, Copy, Default)]
struct Interface {
    /// Confidentiality, integrity and availability.
    levels: [Option<Level>; 3],
    /// In milliseconds. 0 stands for a range that begins with "under" or "up to".
    latencies: &'static [[u64; 2]],
    throughput: Option<[u64; 2]>,
}

impl FromValue<'_> for Interface {
    fn from_value(value: &Value) -> Option<Self> {
        let of = |levels: [Level; 3], latencies| Self {
            levels: levels.map(Some),
            latencies,
            throughput: None,
        };
        let unrated = |latencies| Self { latencies, ..Self::default() };
        let all = [
            Self {
                throughput: Some([1000, 30_000_000]),
                ..of([High; 3], &[[0, 1500], [1, 15_000]])
            },
            of([Low, High, Medium], &[]),
            unrated(&[[0, 1500]]),
            unrated(&[[0, 1500]]),
            of([Medium; 3], &[]),
            of([Medium, Medium, Low], &[[0, 1500], [4, 15_000]]),
            unrated(&[[0, 5000], [10, 900_000]]),
        ];
        variant(&INTERFACE, &all, value)
    }
}

/// What a cell's keys ask for.
struct Need {
    interface: Interface,
    confidentiality: Option<Level>,
    integrity: Option<Level>,
    is_study: bool,
}

impl Need {
    fn read(params: &Params) -> Option<Self> {
        let interface: Interface = params.find(&INTERFACE).unwrap_or_default();
        KEYS[..3].iter().any(|key| params.0.contains_key(key.name)).then(|| Self {
            interface,
            confidentiality: params.find(&CONFIDENTIALITY).or(interface.levels[0]),
            integrity: params.find(&INTEGRITY).or(interface.levels[1]),
            is_study: params.find(&SETS) == Some("study"),
        })
    }

    fn proposals(&self) -> Vec<String> {
        let hash = if self.integrity == Some(High) { "sha1" } else { "md5" };
        let each = |ciphers: &[&str], outer: &str| {
            ciphers.iter().map(|cipher| format!("{cipher}-{hash}{outer}")).collect()
        };
        let (strong, listed) = (["3des", "aes128", "aes192", "aes256"], |names: &[&str]| {
            names.iter().map(|&name| name.into()).collect()
        });
        match (self.is_study, self.confidentiality) {
            (true, None) => each(&["ah"], ""),
            // The study gives this level AH and DES, but AH does not encrypt.
            (true, Some(Low)) => each(&["des"], ""),
            (true, Some(Medium)) => each(&strong, ""),
            (true, Some(High)) => each(&strong, &format!("+ah-{hash}")),
            (false, None) => listed(&["null-sha256", "ah-sha256"]),
            (false, Some(Low | Medium)) => listed(&["aes128gcm16", "aes128-sha256"]),
            (false, Some(High)) => listed(&["aes256gcm16", "chacha20poly1305", "aes256-sha256"]),
        }
    }

    /// IKE's ways to authenticate, and its groups, each from the weakest.
    fn ike(&self) -> (&'static [&'static str], &'static [&'static str]) {
        match (self.is_study, self.confidentiality.max(self.integrity)) {
            (true, None | Some(Low)) => (&["psk"], &["modp768"]),
            (true, Some(Medium)) => (&["psk", "rsa"], &["modp768", "modp1024"]),
            (true, Some(High)) => (&["psk", "rsa"], &["modp1024"]),
            (false, Some(High)) => (&["ecdsa-p256"], &["ecp384"]),
            (false, _) => (&["psk", "ecdsa-p256"], &["ecp256"]),
        }
    }

    /// The highest confidentiality and integrity that the table credits a proposal with.
    fn credit(&self, proposal: Proposal) -> [Option<Level>; 2] {
        let (cipher, hash) = match proposal.esp {
            Some(Esp::Separate(None, hash)) => (None, Some(hash)),
            Some(Esp::Separate(Some(Block::Des), hash)) => (Some(56), Some(hash)),
            Some(Esp::Separate(Some(Block::TripleDes), hash)) => (Some(112), Some(hash)),
            Some(Esp::Separate(Some(Block::Aes(bits)), hash)) => (Some(bits), Some(hash)),
            Some(Esp::Combined(Combined::AesGcm(bits))) => (Some(bits), Some(Hash::Sha256)),
            Some(Esp::Combined(Combined::ChaCha20Poly1305)) => (Some(256), Some(Hash::Sha256)),
            None => (None, None),
        };
        let confidentiality = cipher.map(|bits| match (self.is_study, bits) {
            (true, ..112) => Low,
            (true, _) if proposal.ah.is_some() => High,
            (false, 256..) => High,
            _ => Medium,
        });
        let integrity = hash.max(proposal.ah).map(|hash| match (self.is_study, hash) {
            (true, Hash::Md5) | (false, Hash::Sha1) => Medium,
            _ => High,
        });
        [confidentiality, integrity]
    }

    fn judge(&self, proposal: Option<Proposal>, ike: Option<Ike>) -> String {
        let credited = proposal.filter(|proposal| self.is_study || proposal.weakness().is_none());
        let (credit, (auths, groups)) =
            (credited.map_or([None; 2], |proposal| self.credit(proposal)), self.ike());
        if credit[0] < self.confidentiality || credit[1] < self.integrity {
            format!("NOT MET: it gives {} and {}", word(credit[0]), word(credit[1]))
        } else if ike.is_some_and(|ike| !ike.is_at_least(auths[0], groups[0])) {
            format!("NOT MET: IKE needs at least {} and {}", auths[0], groups[0])
        } else if let Some(why) = ike.and_then(|ike| ike.weakness()).filter(|_| !self.is_study) {
            format!("NOT MET: {why}")
        } else {
            "met".into()
        }
    }
}

/// Without `tunnel`, a cell for each parameter set of the levels.
pub(crate) fn expand(params: &Params) -> Result<Vec<Params>, Objection> {
    let Some(need) = Need::read(params).filter(|_| !params.0.contains_key(TUNNEL.name)) else {
        return Ok(vec![params.clone()]);
    };
    if need.confidentiality.or(need.integrity).is_none() {
        let fix = "add `confidentiality` and `integrity`, or name the sets in `tunnel`";
        return Err(INTERFACE.invalid("no security levels are specified for this interface", fix));
    }
    let (proposals, (auths, groups)) = (need.proposals(), need.ike());
    let mut axes = vec![(TUNNEL, proposals.iter().map(String::as_str).collect::<Vec<_>>())];
    if params.find(&ENGINE) == Some(EngineKind::Strongswan) {
        axes.extend([(AUTH, auths.into()), (GROUP, groups.into())]);
    }
    let mut all = vec![params.clone()];
    for (key, values) in axes.iter().filter(|(key, _)| !params.0.contains_key(key.name)) {
        let with = |(params, &value): (&Params, &&str)| {
            params.overlaid(&Params([(key.name.into(), value.into())].into()))
        };
        all = all
            .iter()
            .flat_map(|params| values.iter().map(move |value| (params, value)))
            .map(with)
            .collect();
    }
    Ok(all)
}

pub(crate) fn resolve(params: &mut Params) -> Result<(), Objection> {
    let Some(need) = Need::read(params) else {
        params.collapse(&SETS);
        return Ok(());
    };
    params.default_to(&SETS, "current");
    for (key, level) in [(CONFIDENTIALITY, need.confidentiality), (INTEGRITY, need.integrity)] {
        level.into_iter().for_each(|level| params.set(&key, word(Some(level))));
    }
    Ok(())
}

pub(crate) fn assess(params: &Params, figures: &Figures) -> Option<Assessment> {
    let need = Need::read(params)?;
    let Interface { levels: [.., availability], latencies, throughput } = need.interface;
    let mut findings = Vec::new();
    if need.confidentiality.or(need.integrity).is_some() {
        findings.push((
            "security levels".into(),
            need.judge(settings::proposal(params).ok()?, Ike::read(params)),
        ));
    }
    if let Some((worst, met)) = figures.worst {
        for &[least, most] in latencies {
            let [low, high] = [least, most].map(Nanos::millis);
            let range = if least == 0 {
                format!("latency up to {high:#}")
            } else {
                format!("latency {low:#} to {high:#}")
            };
            let found = match worst {
                Nanos::MAX => "not every message arrived in turn".into(),
                _ if worst > high => format!("{worst}: too slow for any"),
                _ if worst > low => format!("{worst}: within"),
                _ => format!("{worst}: fast enough for all"),
            };
            findings.push((range, found));
        }
        findings.push(("deadline".into(), if met { "met" } else { "MISSED" }.into()));
    }
    if let Some((found, [least, most])) = figures.throughput_bps.zip(throughput) {
        let place = ["too little for any", "enough for some", "enough for all"]
            [usize::from(found >= least) + usize::from(found >= most)];
        findings.push((
            format!("throughput {}/s to {}/s", BitRate(least), BitRate(most)),
            place.into(),
        ));
    }

    let table =
        if need.is_study { "the study's table of 2015" } else { "triptime's current table" };
    let level = |level: Option<Level>| level.map_or("not specified", |_| word(level));
    let against = format!(
        "{}: confidentiality {}, integrity {}, by {table}; availability {}, for which IPsec does nothing. \
         A range spans the interface's applications, and the worst time since due is placed in it; only the deadline passes or fails.",
        params.find(&INTERFACE).unwrap_or("Needed"),
        level(need.confidentiality),
        level(need.integrity),
        level(availability),
    );
    Some(Assessment { against, findings })
}

#[cfg(test)]
mod tests {
    use triptime_plugin::PathElement;

    use super::*;
    use crate::Ipsec;

    fn given(values: &[(&str, &str)]) -> Params {
        Params(values.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    fn sets(values: &[(&str, &str)]) -> Vec<String> {
        expand(&given(values)).unwrap().iter().map(|cell| cell.0["tunnel"].to_string()).collect()
    }

    #[test]
    fn the_studys_table_gives_its_sets() {
        let study = ("parameter_sets", "study");
        assert_eq!(
            sets(&[study, ("interface", "CT-12")]),
            ["3des", "aes128", "aes192", "aes256"].map(|cipher| format!("{cipher}-sha1+ah-sha1"))
        );
        assert_eq!(sets(&[study, ("interface", "CT-13")]), ["des-sha1"]);
        assert_eq!(
            sets(&[study, ("interface", "CT-29")]),
            ["3des-md5", "aes128-md5", "aes192-md5", "aes256-md5"]
        );
        assert_eq!(sets(&[study, ("integrity", "h")]), ["ah-sha1"]);
        assert_eq!(
            sets(&[study, ("interface", "CT-52"), ("tunnel_engine", "strongswan")]).len(),
            4 * 2 * 2
        );
        assert!(expand(&given(&[("interface", "CT-14")])).is_err());
    }

    #[test]
    fn every_expanded_set_meets_its_levels_and_no_current_one_is_weak() {
        for (table, engine) in
            [("current", "builtin"), ("current", "strongswan"), ("study", "builtin")]
        {
            for levels in 1..16 {
                let named = [("confidentiality", levels / 4), ("integrity", levels % 4)]
                    .into_iter()
                    .filter(|level| level.1 > 0);
                let values: Vec<_> = named
                    .map(|(key, level)| (key, ["l", "m", "h"][level - 1]))
                    .chain([("parameter_sets", table), ("tunnel_engine", engine)])
                    .collect();
                for mut params in expand(&given(&values)).unwrap() {
                    let weak = Ipsec.resolve(&mut params, &Default::default()).unwrap().weak;
                    assert!(table == "study" || weak.is_none(), "{params:?}");
                    assert_eq!(
                        assess(&params, &Figures { worst: None, throughput_bps: None })
                            .unwrap()
                            .findings[0]
                            .1,
                        "met",
                        "{params:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn ike_version_1_is_weak() {
        let weak = |version| {
            let mut params = given(&[("tunnel_engine", "strongswan"), ("tunnel", "aes128gcm16")]);
            params.0.insert("ike_version".into(), Value::Integer(version));
            Ipsec.resolve(&mut params, &Default::default()).unwrap().weak
        };
        assert_eq!([1, 2].map(weak), [Some("RFC 9395 deprecates IKEv1".into()), None]);
    }

    #[test]
    fn a_weak_part_or_a_lesser_ike_does_not_meet_the_levels() {
        let found = |tunnel, auth, group| {
            let mut params = given(&[
                ("interface", "CT-12"),
                ("tunnel_engine", "strongswan"),
                ("tunnel", tunnel),
                ("ike_auth", auth),
                ("ike_group", group),
            ]);
            Ipsec.resolve(&mut params, &Default::default()).unwrap();
            assess(&params, &Figures { worst: None, throughput_bps: None })
                .unwrap()
                .findings
                .remove(0)
                .1
        };
        assert_eq!(found("aes256gcm16", "ecdsa-p256", "21"), "met");
        assert_eq!(found("des-sha256", "ecdsa-p256", "21"), "NOT MET: it gives none and none");
        for (auth, group) in [("psk", "20"), ("ecdsa-p256", "19")] {
            assert_eq!(
                found("aes256gcm16", auth, group),
                "NOT MET: IKE needs at least ecdsa-p256 and ecp384"
            );
        }
    }

    #[test]
    fn a_result_is_placed_in_each_range_and_a_lesser_set_does_not_meet_the_levels() {
        let found = |tunnel, worst, throughput_bps| {
            let assessment = assess(
                &given(&[("interface", "CT-12"), ("tunnel", tunnel)]),
                &Figures { worst, throughput_bps },
            )
            .unwrap();
            assert!(assessment.against.contains("availability high, for which IPsec does nothing"));
            assessment.findings.into_iter().map(|(_, found)| found).collect::<Vec<_>>()
        };
        assert_eq!(
            found("aes128-sha1", Some((Nanos::micros(900), true)), None),
            [
                "NOT MET: it gives medium and medium",
                "900 µs: within",
                "900 µs: fast enough for all",
                "met"
            ]
        );
        assert_eq!(
            found("none", Some((Nanos::seconds(2), false)), None),
            [
                "NOT MET: it gives none and none",
                "2.00 s: too slow for any",
                "2.00 s: within",
                "MISSED"
            ]
        );
        assert_eq!(
            [999, 1_900_000, 94_000_000]
                .map(|rate| found("aes256gcm16", None, Some(rate)).remove(1)),
            ["too little for any", "enough for some", "enough for all"]
        );
    }
}
