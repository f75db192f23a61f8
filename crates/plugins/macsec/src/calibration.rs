//! Two ports' channels on one thread, for `triptime calibrate`.

use triptime_framing::ethernet::MAX_FRAME;
use triptime_measure::{Clock, Work, WorkTimer};
use triptime_plugin::{
    Calibration, Error, Kind, Params, PathElement, Rehearsal, Result, Scheme, Value,
};

use crate::Macsec;
use crate::channel::{Channels, SECRET_NAME};
use crate::settings::{self, ENCRYPT, MACSEC, Settings};

const SHORTEST_FRAME: usize = 60;

impl Calibration for Macsec {
    fn usual_schemes(&self) -> Result<Vec<Scheme>> {
        let Kind::Choice(names) = MACSEC.kind else { return Ok(Vec::new()) };
        let mut all = Vec::new();
        for (name, encrypts) in names.iter().flat_map(|&name| [(name, false), (name, true)]) {
            let keys =
                Scheme::new(&MACSEC, name).with(&ENCRYPT, Value::Boolean(encrypts), false).keys;
            all.extend(settings_of(keys)?.map(|settings| settings.scheme()));
        }
        Ok(all)
    }

    fn usual_sizes(&self) -> &'static [usize] {
        &[SHORTEST_FRAME, 1518]
    }

    fn longest(&self, _: &Scheme) -> usize {
        MAX_FRAME
    }

    fn knows(&self, scheme: &Scheme) -> bool {
        scheme.keys.0.contains_key(MACSEC.name)
    }

    fn rehearse(&self, scheme: &Scheme, octets: usize) -> Result<Box<dyn Rehearsal>> {
        let settings =
            settings_of(scheme.keys.clone())?.ok_or(Error::NotReady("the scheme is not MACsec"))?;
        let secrets = self.credentials(&scheme.keys, &Default::default())?;
        let channels = |position| Channels::new(settings, secrets[SECRET_NAME].clone(), position);
        Ok(Box::new(Pair {
            ports: [channels(0)?, channels(1)?],
            frame: vec![0x5a; octets.max(SHORTEST_FRAME)],
        }))
    }
}

fn settings_of(mut keys: Params) -> Result<Option<Settings>> {
    settings::resolve(&mut keys);
    Ok(Settings::read(&keys)?)
}

struct Pair {
    /// The sender's, then the receiver's.
    ports: [Channels; 2],
    frame: Vec<u8>,
}

impl Rehearsal for Pair {
    fn send(&mut self, clock: &dyn Clock) -> Result<()> {
        let (mut timer, octets) = (WorkTimer::start(clock), self.frame.len());
        self.ports[0].protect(&mut self.frame)?;
        timer.charge(Work::Protect.on(octets));
        Ok(())
    }

    fn receive(&mut self, clock: &dyn Clock) -> Result<()> {
        let mut timer = WorkTimer::start(clock);
        let verified = self.ports[1].verify(&mut self.frame);
        timer.charge(Work::Verify.on(self.frame.len()));
        verified.map_err(|cause| Error::Broken(format!("a genuine frame was refused: {cause:?}")))
    }
}
