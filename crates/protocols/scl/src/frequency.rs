//! The power network's frequency, on which a rate in samples a period rests.

use std::collections::HashMap;

use crate::FrequencySource;
use crate::xml::Element;

const ASSUMED_HZ: f64 = 50.0;

/// What a file states, wherever it does.
#[derive(Default)]
pub(crate) struct Frequencies<'a> {
    /// Each `nomFreq`, of a VoltageLevel or a Line.
    nominal: Vec<f64>,
    /// The `nomFreq` of the place where an IED has logical nodes, by the IED's name.
    of_place: HashMap<&'a str, f64>,
    /// The first rated frequency of any IED.
    any_rated: Option<f64>,
}

/// A frequency of 0 stands for direct current, or for a setting that nobody has made.
pub(crate) fn hertz(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|hertz| (1.0..=1000.0).contains(hertz))
}

/// The value that an IED gives to the setting `HzRtg` of a logical node, such as a TCTR or a TVTR.
pub(crate) fn rated(node: &Element) -> Option<f64> {
    let magnitudes =
        node.under(&["DOI", "SDI"]).into_iter().filter(|part| part.get("name") == "setMag");
    magnitudes
        .flat_map(|magnitude| magnitude.under(&["DAI", "Val"]))
        .find_map(|value| hertz(&value.text))
}

impl<'a> Frequencies<'a> {
    pub(crate) fn new(root: &'a Element) -> Self {
        let nodes = root.under(&["IED", "AccessPoint", "Server", "LDevice", "LN"]);
        let mut frequencies =
            Self { any_rated: nodes.into_iter().find_map(rated), ..Self::default() };
        frequencies.enter(root, None);
        frequencies
    }

    fn enter(&mut self, place: &'a Element, around: Option<f64>) {
        let own = hertz(place.get("nomFreq"));
        self.nominal.extend(own);
        for child in &place.children {
            match (child.name, own.or(around)) {
                ("Process" | "Substation" | "VoltageLevel" | "Line", hertz) => {
                    self.enter(child, hertz)
                }
                ("LNode", Some(hertz)) => {
                    _ = self.of_place.entry(child.get("iedName")).or_insert(hertz)
                }
                _ => {}
            }
        }
    }

    /// The frequency for an IED that is `rated` so. What the station's engineer has stated goes
    /// before that, since a rating may be only the vendor's default.
    pub(crate) fn of_ied(&self, name: &str, rated: Option<f64>) -> (f64, FrequencySource) {
        let first = self.nominal.first().copied();
        let only = first.filter(|first| self.nominal.iter().all(|hertz| hertz == first));
        let candidates = [
            (self.of_place.get(name).copied().or(only), FrequencySource::NomFreq),
            (rated, FrequencySource::HzRtg),
            (first, FrequencySource::Assumed),
            (self.any_rated, FrequencySource::Assumed),
        ];
        let stated = candidates.into_iter().find_map(|(hertz, source)| Some((hertz?, source)));
        stated.unwrap_or((ASSUMED_HZ, FrequencySource::Assumed))
    }
}
