//! Our client against someone else's server.
//!
//! | Module | Job |
//! |---|---|
//! | `reading` | Associations and Reads, which write nothing |
//! | `interrogating` | Reports, from one control block that it borrows and gives back |

mod interrogating;
mod reading;
mod reference;

use std::net::{IpAddr, SocketAddr};

use triptime_plugin::keys::{CHALLENGE, CLIENTS, DEADLINE, MESSAGES, PATTERN, Pattern, RATE, WAIT};
use triptime_plugin::{
    Challenge, Credentials, Delivery, Description, Emission, Ends, Implementation, Key, Keying,
    Kind, Layer, LiveSafety, Objection, Params, Planning, Publisher, Result, Role, Secrets, Setup,
    Site, TransportPlan, Value,
};
use triptime_stream::{Family, PORT, Protocol};
use triptime_tls::Policy;
use triptime_wire::iso::Called;

use self::interrogating::Borrowing;
use self::reading::Reading;
use self::reference::Reference;
use crate::authentication::Attempts;
use crate::authentication::keys::{
    self as authentication, AUTHENTICATION, CERTIFICATE_FILES, PASSWORD_FILE,
};
use crate::measured::settings::{COMMAND, REPORTING};
use crate::{Calling, Mms};

const SERVER: Key = Key::new("server", Kind::Text, "The device's IP address");
const VARIABLE: Key = Key::new(
    "variable",
    Kind::Text,
    "What a round trip reads, such as \"RELAYLD0/LLN0$ST$Beh\" or \"RELAYLD0/LLN0.Beh[ST]\"",
);
const REPORT: Key = Key::new(
    "report",
    Kind::Text,
    "An unbuffered report control block that nobody uses, such as \"RELAYLD0/LLN0$RP$urcb01\". One way, each general interrogation is timed until its report",
);
const SELECTORS: [Key; 3] = [
    Key::new("tsel", Kind::Text, "The server's OSI-TSEL, in hex and in quotes").or("0001"),
    Key::new("ssel", Kind::Text, "Its OSI-SSEL").or("0001"),
    Key::new("psel", Kind::Text, "Its OSI-PSEL").or("00000001"),
];
const AP_TITLE: Key = Key::new("ap_title", Kind::Text, "Its OSI-AP-Title").or("1,1,1,999,1");
const AE_QUALIFIER: Key =
    Key::new("ae_qualifier", Kind::Integer(0, 65_535), "Its OSI-AE-Qualifier").or("12");

/// `transport = "mms-client"`.
pub struct MmsClient;

fn server(params: &Params) -> Result<IpAddr, Objection> {
    let address = params.find::<&str>(&SERVER).and_then(|server| server.parse().ok());
    address.ok_or_else(|| {
        SERVER.invalid("`server` needs an IP address", "give the device's, such as \"192.0.2.50\"")
    })
}

fn called(params: &Params) -> Result<Called, Objection> {
    let [tsel, ssel, psel] = SELECTORS.map(|key| {
        let octets = hex::decode(params.get::<&str>(&key)?.replace([' ', ':'], ""))
            .ok()
            .filter(|octets| octets.len() <= 16);
        octets.ok_or_else(|| {
            key.invalid(
                format!("`{}` is not up to 16 octets in hex", key.name),
                "copy it from the SCL file, in quotes",
            )
        })
    });
    let arcs = params
        .get::<&str>(&AP_TITLE)?
        .split([',', '.', ' '])
        .filter(|arc| !arc.is_empty())
        .map(|arc| arc.parse().ok());
    let ap_title = arcs
        .collect::<Option<Vec<u32>>>()
        .filter(|arcs| (2..=16).contains(&arcs.len()) && arcs[0] < 3);
    let ap_title = ap_title.ok_or_else(|| {
        AP_TITLE.invalid("`ap_title` is no object identifier", "write one such as \"1,3,9999,23\"")
    })?;
    Ok(Called {
        tsel: tsel?,
        ssel: ssel?,
        psel: psel?,
        ap_title,
        ae_qualifier: params.get(&AE_QUALIFIER)?,
    })
}

/// Refuses what would change a device's state, or take something from its own client.
fn ensure_harmless(params: &mut Params) -> Result<(), Objection> {
    let fix = "use `transport = \"mms\"`, which has a server of its own";
    if params.find::<&str>(&COMMAND).is_some_and(|command| Some(command) != COMMAND.off) {
        return Err(COMMAND
            .invalid("a command to a device would move a breaker, so none is ever sent", fix));
    }
    if params.find(&REPORTING) == Some("buffered") {
        return Err(REPORTING.invalid(
            "a device's buffered reports are its own client's, so they are never taken",
            fix,
        ));
    }
    [COMMAND, REPORTING].iter().for_each(|key| params.collapse(key));
    Ok(())
}

fn protocol(params: &Params, calling: Calling) -> Result<Box<dyn Protocol>, Objection> {
    Ok(match params.get(&PATTERN)? {
        Pattern::OneWay => {
            let block = Reference::read(params, &REPORT)?;
            if !matches!(Vec::from_iter(block.item.split('$'))[..], [_, "RP", _]) {
                let fix = "name one under RP; enabling a buffered one would take the events that it keeps for its client";
                return Err(
                    REPORT.invalid(format!("{block} is no unbuffered report control block"), fix)
                );
            }
            Box::new(Borrowing::new(calling, block))
        }
        Pattern::RoundTrip => {
            Box::new(Reading { calling, variable: Some(Reference::read(params, &VARIABLE)?) })
        }
        _ => Box::new(Reading { calling, variable: None }),
    })
}

impl Planning for MmsClient {
    fn describe(&self) -> Description {
        Description {
            name: "mms-client",
            summary: "Associations, Reads and reports of someone's MMS server",
            patterns: &[Pattern::OneWay, Pattern::RoundTrip, Pattern::Handshake],
            stages: |pattern| (triptime_stream::Connected(Mms).describe().stages)(pattern),
            has_subscriber: false,
            libraries: Vec::new,
        }
    }

    fn keys(&self) -> Vec<Key> {
        [
            &[SERVER, PORT, VARIABLE, REPORT, CLIENTS, CHALLENGE][..],
            &Policy::client_keys(),
            &[AUTHENTICATION, PASSWORD_FILE],
            &CERTIFICATE_FILES,
            &[COMMAND, REPORTING],
            &SELECTORS,
            &[AP_TITLE, AE_QUALIFIER],
        ]
        .concat()
    }

    fn import(&self, params: &mut Params, files: &Secrets, _: bool) -> Result<(), Objection> {
        ensure_harmless(params)?;
        authentication::import(params);
        let pattern = match [REPORT, VARIABLE].map(|key| params.0.contains_key(key.name)) {
            [true, _] => "one-way",
            [_, true] => "round-trip",
            _ => "handshake",
        };
        params.default_to(&PATTERN, pattern);
        params.default_to(&WAIT, "block");
        // A relay's processor has other work.
        let (rate, messages, deadline) = if params.get::<Pattern>(&PATTERN)? == Pattern::Handshake {
            (1, 30, "5s")
        } else {
            (10, 300, "TT3")
        };
        params.default_to(&RATE, Value::Integer(rate));
        params.default_to(&MESSAGES, Value::Integer(messages));
        params.default_to(&DEADLINE, DEADLINE.check(&deadline.into())?);
        Policy::trust_what_is_given(params, files);
        Ok(())
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        let (address, pattern) = (server(params)?, params.get::<Pattern>(&PATTERN)?);
        ensure_harmless(params)?;
        authentication::resolve(params, files, true)?;
        protocol(params, Calling { called: called(params)?, ..Calling::default() })?;
        let clients: usize = params.get(&CLIENTS)?;
        if clients > 1 && pattern == Pattern::OneWay {
            return Err(Objection::Unsupported("a report control block serves one client".into()));
        }
        for (key, its_own) in [(REPORT, Pattern::OneWay), (VARIABLE, Pattern::RoundTrip)] {
            (pattern != its_own).then(|| params.collapse(&key));
        }
        let policy = Policy::resolve_for_client(params, files, triptime_stream::tls_usage(params))?;
        Ok(TransportPlan {
            weak: policy.as_ref().and_then(Policy::weakness),
            security_properties: policy.as_ref().map(Policy::security_properties),
            challenges: if params.get(&CHALLENGE)? { &[Challenge::Altered] } else { &[] },
            layer: if address.is_ipv4() { Layer::Ipv4 } else { Layer::Ipv6 },
            delivery: Delivery::Connection,
            extra_clients: clients - 1,
            unexplained_refusals: TransportPlan::WITHOUT_CAUSE,
            implementation: Implementation::Device { address: Some(address) },
            ..TransportPlan::default()
        })
    }
}

impl Keying for MmsClient {
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        let mut credentials = Policy::credentials(params, files)?;
        authentication::add_credentials(params, files, &mut credentials)?;
        Ok(credentials)
    }

    fn conceal(&self, credentials: &Credentials, frame: &mut [u8]) {
        authentication::conceal(credentials, frame);
    }
}

impl LiveSafety for MmsClient {
    /// A large answer takes as many acknowledgements as a handshake has segments.
    fn emission(
        &self,
        Setup { params, .. }: &Setup,
        _: Role,
        rate: f64,
    ) -> Result<Option<Emission>> {
        let device_clients: usize = params.get(&CLIENTS)?;
        let messages = triptime_stream::handshakes(rate * device_clients as f64);
        let packets =
            [messages].into_iter().chain(triptime_stream::other_handshakes(params)?).collect();
        Ok(Some(Emission { packets, device_clients, ..Emission::default() }))
    }
}

impl Ends for MmsClient {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        let port = Mms::PORTS[usize::from(Policy::read(&setup.params)?.is_some())];
        let to = SocketAddr::new(server(&setup.params)?, setup.params.find(&PORT).unwrap_or(port));
        let Setup { params, credentials, .. } = setup;
        let calling = Calling {
            called: called(params)?,
            authenticator: authentication::authenticator(
                params,
                triptime_stream::Role::Client,
                credentials,
            )?
            .into(),
            max_pdu: None,
            attempts: authentication::password_in(credentials)
                .map(|password| Attempts::of(to.ip(), password)),
        };
        triptime_stream::visit(protocol(params, calling)?, to, setup, site)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_is_read_in_either_notation_and_needs_its_functional_constraint() {
        let read = |typed: &str| {
            Reference::read(&Params([("variable".into(), typed.into())].into()), &VARIABLE)
                .map(|reference| reference.to_string())
        };
        for typed in ["ALD0/LLN0$ST$Beh$stVal", "ALD0/LLN0.Beh.stVal[st]", "ALD0/LLN0.ST.Beh.stVal"]
        {
            assert_eq!(read(typed).unwrap(), "ALD0/LLN0$ST$Beh$stVal");
        }
        assert!(
            ["ALD0/LLN0.Beh.stVal", "LLN0$ST$Beh", ""].iter().all(|typed| read(typed).is_err())
        );
    }
}
