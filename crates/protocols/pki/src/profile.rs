use std::net::IpAddr;

use serde::Deserialize;

use crate::Result;

const BUNDLED: [(&str, &str); 3] = [
    ("ca", include_str!("../../../../certs/ca.toml")),
    ("server", include_str!("../../../../certs/server.toml")),
    ("client", include_str!("../../../../certs/client.toml")),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Usage {
    Authority,
    Server,
    Client,
    /// Both of those.
    Peer,
}

/// What goes into a certificate, besides its key.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    pub(crate) common_name: String,
    pub(crate) organization: Option<String>,
    pub(crate) usage: Usage,
    /// It is valid from yesterday, for clocks that lag, until so many days from now.
    pub(crate) days: u16,
    #[serde(default)]
    pub(crate) dns_names: Vec<String>,
    #[serde(default)]
    pub(crate) ip_addresses: Vec<IpAddr>,
}

impl Profile {
    /// `ca`, `server` or `client`, from the `certs` folder.
    pub fn bundled(name: &str) -> Option<Self> {
        let (_, text) = BUNDLED.iter().find(|(known, _)| *known == name)?;
        Some(Self::parse(text).expect("the bundled profiles are valid"))
    }

    /// This profile with another subject.
    #[must_use]
    pub fn named(self, common_name: &str) -> Self {
        Self { common_name: common_name.into(), ..self }
    }

    /// Reads a profile's TOML.
    pub fn parse(text: &str) -> Result<Self> {
        Ok(triptime_files::from_toml(text)?)
    }
}
