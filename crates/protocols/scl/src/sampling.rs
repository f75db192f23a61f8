//! How a SampledValueControl samples and sends.

use crate::address::Complain;
use crate::xml::Element;
use crate::{FrequencySource, Sampling};

/// Each attribute of SmvOpts, with the member of the ASDU that it switches on.
const OPTIONS: [(&str, &str); 4] = [
    ("dataSet", "datSet"),
    ("refreshTime", "refrTm"),
    ("sampleRate", "smpRate"),
    ("synchSourceId", "gmIdentity"),
];

/// `frequency` is the network's, and `rated_hz` is what the IED says that it is made for.
pub(crate) fn sampling(
    control: &Element,
    frequency: (f64, FrequencySource),
    rated_hz: Option<f64>,
    complain: Complain<'_>,
) -> Sampling {
    let [asdus, rate] = ["nofASDU", "smpRate"].map(|name| {
        let number = control.number(name).filter(|&number| number > 0);
        if number.is_none() {
            complain(control.line, format!("its {name} cannot be {:?}", control.get(name)));
        }
        number
    });
    let (samples_per_s, frequency) = match (control.get("smpMod").trim(), rate.map(f64::from)) {
        ("SecPerSmp", rate) => (rate.map(f64::recip), None),
        ("SmpPerSec", rate) => (rate, None),
        ("", Some(rate @ 1000.0..)) => {
            complain(
                control.line,
                format!("it has no smpMod, and {rate} is taken for samples a second, not a period"),
            );
            (Some(rate), None)
        }
        (_, rate) => (rate.map(|per_period| per_period * frequency.0), Some(frequency)),
    };
    let (nominal_hz, nominal_hz_from) = frequency.unzip();
    if let Some((nominal, rated)) =
        nominal_hz.zip(rated_hz).filter(|(nominal, rated)| nominal != rated)
    {
        complain(
            control.line,
            format!(
                "its rate is taken at the station's {nominal} Hz, but its IED's HzRtg is {rated} Hz"
            ),
        );
    }
    let is_on = |option| control.all("SmvOpts").any(|options| options.is(option));
    let mut options = Vec::from_iter(
        OPTIONS.into_iter().filter(|(option, _)| is_on(option)).map(|(_, member)| member),
    );
    if options.contains(&"smpRate") && nominal_hz.is_none() {
        options.push("smpMod");
    }
    let asdus = asdus.unwrap_or(1);
    let frames_per_s = samples_per_s.map(|samples| samples / f64::from(asdus));
    Sampling { asdus, frames_per_s, nominal_hz, nominal_hz_from, options }
}
