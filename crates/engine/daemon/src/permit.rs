//! What a daemon may send. A stray GOOSE frame can open a breaker, so whatever is not listed is
//! refused before a socket is opened.

use std::net::IpAddr;

use pnet::ipnetwork::IpNetwork;
use pnet::util::MacAddr;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};
use triptime_measure::Nanos;
use triptime_plugin::{Emission, FromValue, Group, JobNetwork, Key, Kind, Value};

use crate::{Error, Result};

const RATE: Key = Key::new("rate", Kind::Rate(0.0, f64::INFINITY), "");
const LISTEN_FIRST: Key =
    Key::new("listen_first", Kind::Time(Nanos(0), Nanos::seconds(600), &[]), "");

/// Real relays repeat their GOOSE as rarely as every 10.04 s.
const LONGEST_USUAL_HEARTBEAT: Nanos = Nanos::seconds(10);

/// The configuration's `[allow]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Allowed {
    /// The interfaces that it sends on.
    pub interfaces: Vec<String>,
    /// The addresses or networks that it sends unicast to, other daemons included.
    pub addresses: Vec<Listed>,
    /// The multicast groups and MAC addresses that it sends to.
    pub groups: Vec<Listed>,
    /// Frames a second, for all streams together. `inf` also allows throughput tests.
    #[serde(deserialize_with = "rate")]
    pub rate: f64,
    /// The associations that it holds open to devices, for all streams together. By default each
    /// stream has one.
    pub clients: Option<usize>,
    /// Whether messages may have a real stream's names, or go without the simulation flag.
    pub live: bool,
    /// For how long an end's identity must have been silent before it sends. By default, longer than
    /// a usual heartbeat and than the stream's own.
    #[serde(deserialize_with = "listen_first", skip_serializing)]
    pub listen_first: Option<Nanos>,
    /// Whether no real device can hear it. That allows `live`, path elements and foreign stacks,
    /// and it does not listen first.
    pub isolated: bool,
}

fn rate<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    as_in_a_scenario(&RATE, from)
}

fn listen_first<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Nanos>, D::Error> {
    as_in_a_scenario(&LISTEN_FIRST, from).map(Some)
}

fn as_in_a_scenario<'de, T: for<'v> FromValue<'v>, D: Deserializer<'de>>(
    key: &Key,
    from: D,
) -> Result<T, D::Error> {
    key.read(&Value::deserialize(from)?).map_err(D::Error::custom)
}

/// An entry in a list of destinations.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Listed {
    /// `"any"`.
    Any,
    /// A MAC address.
    Hardware(MacAddr),
    /// An address, or a network with its prefix length.
    Network(IpNetwork),
}

impl TryFrom<String> for Listed {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        let word = typed.trim().to_lowercase();
        // The parser would take "10.1" for 10.1.0.0.
        let is_whole =
            word.split('/').next().is_some_and(|address| address.parse::<IpAddr>().is_ok());
        let listed = (word == "any").then_some(Self::Any);
        let listed = listed.or(word.replace('-', ":").parse().ok().map(Self::Hardware));
        let listed = listed.or(word.parse().ok().filter(|_| is_whole).map(Self::Network));
        listed.ok_or_else(|| {
            Error::Configuration(format!("{typed:?} is no MAC address, IP address or network"))
        })
    }
}

impl From<Listed> for String {
    fn from(listed: Listed) -> Self {
        match listed {
            Listed::Any => "any".into(),
            Listed::Hardware(address) => address.to_string(),
            Listed::Network(network) => network.to_string(),
        }
    }
}

impl Listed {
    fn covers(&self, destination: Group) -> bool {
        match (self, destination) {
            (Self::Any, _) => true,
            (Self::Hardware(own), Group::Hardware(octets)) => own.octets() == octets,
            (Self::Network(network), Group::Ip(address)) => network.contains(address),
            _ => false,
        }
    }
}

impl Allowed {
    /// Anything at all, on interfaces that lead nowhere else.
    pub fn in_isolation(interfaces: Vec<String>) -> Self {
        let any = || vec![Listed::Any];
        Self {
            interfaces,
            addresses: any(),
            groups: any(),
            rate: f64::INFINITY,
            isolated: true,
            ..Self::default()
        }
    }

    /// For how long a stream with this heartbeat must have been silent. `None` if nobody listens.
    pub(crate) fn silence_before_sending(&self, heartbeat: Nanos) -> Option<Nanos> {
        let past_a_heartbeat = Nanos(heartbeat.max(LONGEST_USUAL_HEARTBEAT).0 * 3 / 2);
        let silence = self.listen_first.unwrap_or(past_a_heartbeat);
        (silence > Nanos(0) && !self.isolated).then_some(silence)
    }

    pub(crate) fn network(&self, network: &JobNetwork) -> Result<()> {
        network.interfaces.iter().try_for_each(|interface| self.interface(interface))?;
        if network.router_links.is_some() && !self.isolated {
            return Err(Error::Forbidden("only an isolated daemon routes".into()));
        }
        network
            .addresses
            .iter()
            .flat_map(|addresses| &addresses.others)
            .try_for_each(|&other| self.address(other))
    }

    /// Fails unless it may send on this interface.
    pub fn interface(&self, interface: &str) -> Result<()> {
        if !self.interfaces.iter().any(|listed| listed == interface) {
            return Err(Error::Forbidden(format!(
                "the interface {interface} is not in `allow.interfaces`"
            )));
        }
        Ok(())
    }

    /// Fails unless it may send unicast to this address.
    pub fn address(&self, address: IpAddr) -> Result<()> {
        let is_listed = self.addresses.iter().any(|allowed| allowed.covers(Group::Ip(address)));
        if !is_listed || address.is_multicast() {
            return Err(Error::Forbidden(format!(
                "the address {address} is not in `allow.addresses`"
            )));
        }
        Ok(())
    }

    /// Fails unless it may open so many associations to a device, beside those that are `taken`.
    pub(crate) fn clients(&self, wanted: usize, taken: usize) -> Result<()> {
        let (most, taken) = self.clients.map_or((1, 0), |most| (most, taken));
        if wanted > 0 && taken + wanted > most {
            let others = if taken > 0 {
                format!(", of which other streams have {taken}")
            } else {
                String::new()
            };
            return Err(Error::Forbidden(format!(
                "its {wanted} clients could lock the device's own out, and `allow.clients` is {most}{others}"
            )));
        }
        Ok(())
    }

    /// `mtu` is that of the end's interface, and `taken` is what other streams are sending now.
    /// Returns this one's frames a second.
    pub(crate) fn emission(
        &self,
        emission: Option<Emission>,
        mtu: usize,
        taken: f64,
    ) -> Result<f64> {
        let Some(emission @ Emission { group, is_live, .. }) = emission else {
            if !self.isolated {
                return Err(Error::Forbidden(
                    "nothing vouches for what this stack sends, so only an isolated daemon runs it"
                        .into(),
                ));
            }
            return Ok(0.0);
        };
        let frames = emission.frames(mtu);
        if let Some(group) = group.filter(|_| frames > 0.0)
            && !self.groups.iter().any(|allowed| allowed.covers(group))
        {
            return Err(Error::Forbidden(format!(
                "the destination {group} is not in `allow.groups`"
            )));
        }
        if is_live && frames != 0.0 && !self.live && !self.isolated {
            return Err(Error::Forbidden("a relay would take messages with its own names, or without the simulation flag, for real; that needs `allow.live`".into()));
        }
        if !frames.is_finite() && self.rate != f64::INFINITY {
            return Err(Error::Forbidden(
                "sending as fast as it can needs `allow.rate = inf`".into(),
            ));
        }
        let others = if taken > 0.0 {
            format!(", of which other streams have {taken:.0}")
        } else {
            String::new()
        };
        if taken + frames > self.rate {
            return Err(Error::Forbidden(format!(
                "it would send {:.0} frames a second, and `allow.rate` is {}{others}",
                frames.ceil(),
                self.rate
            )));
        }
        Ok(frames)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_stream_has_one_client_unless_a_number_is_given_for_all_together() {
        let allows = |clients, wanted, taken| {
            Allowed { clients, ..Allowed::default() }.clients(wanted, taken).is_ok()
        };
        assert!(allows(None, 1, 5) && !allows(None, 2, 0));
        assert!(allows(Some(4), 3, 1) && !allows(Some(4), 3, 2));
        assert!(allows(Some(0), 0, 0) && !allows(Some(0), 1, 0));
    }

    #[test]
    fn by_default_an_end_listens_past_a_relays_heartbeat_and_past_its_own() {
        let silence = |seconds| Allowed::default().silence_before_sending(Nanos::seconds(seconds));
        assert_eq!([0, 1, 60].map(silence), [15, 15, 90].map(|wait| Some(Nanos::seconds(wait))));
    }
}
