//! The one list of plug-ins.

use triptime_bare::{Crypto, ETHERNET, Tcp, UDP};
use triptime_ipsec::Ipsec;
use triptime_key_server::Gdoi;
use triptime_macsec::Macsec;
use triptime_mms::{Mms, MmsClient};
use triptime_network::{Link, Router};
use triptime_peer::Stacked;
use triptime_plugin::{Registry, Transport};
use triptime_pubsub::{Bump, GOOSE, GooseCalibration, PingPong, R_GOOSE, R_SV, SV, WholeStation};
use triptime_stream::{Connected, TlsCalibration};

/// The product's transports and path elements.
pub const REGISTRY: Registry = Registry {
    transports: &[
        Stacked(GOOSE).transport(),
        Stacked(SV).transport(),
        Stacked(R_GOOSE).transport(),
        Stacked(R_SV).transport(),
        Stacked(Connected(Mms)).transport(),
        Transport::of(&Gdoi),
        Transport::of(&ETHERNET),
        Transport::of(&UDP),
        Transport::of(&Connected(Tcp)),
        Transport::of(&Crypto),
        Transport::of(&PingPong),
        Transport::of(&MmsClient),
        Transport::of(&WholeStation),
    ],
    elements: &[&Link, &Macsec, &Router, &Ipsec, &Bump],
    calibrations: &[&GooseCalibration, &TlsCalibration, &Ipsec, &Macsec, &Gdoi],
};
