mod exchanges;
mod octets;
mod refusals;

use std::sync::LazyLock;

use triptime_pki::KeyKind;
use triptime_time::{Instant, Nanos};

use crate::{
    Flight, LabAuthority, Member, MemberEvent, MemberSettings, ServerSettings, Simulation,
    TrafficKey,
};

const KEY_LIFETIME: Nanos = Nanos::seconds(10);

static AUTHORITY: LazyLock<LabAuthority> =
    LazyLock::new(|| LabAuthority::new(KeyKind::EcdsaP256).unwrap());

fn server(is_pushed: bool) -> ServerSettings {
    let credentials = AUTHORITY.credentials(LabAuthority::SERVER).unwrap();
    Simulation::server_settings(credentials, KEY_LIFETIME, is_pushed).unwrap()
}

fn member() -> MemberSettings {
    Simulation::member_settings(AUTHORITY.credentials(LabAuthority::MEMBER).unwrap()).unwrap()
}

/// Runs without loss until so many seconds, and returns all that was sent.
fn run(simulation: &mut Simulation, seconds: u64) -> Vec<Flight> {
    let mut flights = Vec::new();
    let record = |flight: &mut Flight| {
        flights.push(flight.clone());
        true
    };
    simulation.run_until(Instant::seconds(seconds), record).unwrap();
    flights
}

/// Those that it has got since the last call.
fn new_keys(member: &mut Member) -> Vec<TrafficKey> {
    let key_of = |event| if let MemberEvent::Key(key) = event { Some(key) } else { None };
    std::iter::from_fn(|| member.take_event()).filter_map(key_of).collect()
}

fn exchange_of(flight: &Flight) -> u8 {
    flight.datagram[18]
}
