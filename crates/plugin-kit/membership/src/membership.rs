//! The scenario keys that make a cell's ends members of a key server.

use std::net::{IpAddr, SocketAddr};

use triptime_crypto::Protection;
use triptime_gdoi::{LabAuthority, PORT};
use triptime_measure::Nanos;
use triptime_plugin::{
    Forwarder, Key, KeyHolder, KeyServicePlan, Kind, Objection, Params, Result, Role, Secrets, Site,
};

use crate::member_job::MemberJob;
use crate::registration::{GDOI_CERTIFICATE, certificate_name};
use crate::server_job::ServerJob;
use crate::{
    Certificates, GROUP_KEYS, Group, KEY_DELIVERY, REKEY_EVERY, Registration, StreamKind, outage,
};

/// Where group keys come from.
pub const KEY_SERVER: Key = of_keys(
    triptime_plugin::names::KEY_SERVER,
    Kind::Choice(&["runner", "gdoi"]),
    "Where group keys come from: over the control channel, which is the default, or from a key server by GDOI",
);
const KEY_GRACE: Key = of_keys(
    "key_grace",
    Kind::Time(Nanos(0), Nanos::seconds(86_400), &[]),
    "With GDOI: for how long a subscriber that has no newer key still accepts an expired one. By default an hour",
);
const ADDRESS: Key = of_keys(
    "key_server_address",
    Kind::Text,
    "On named hosts: the IP address of your key server, with its port unless that is 848",
);
const NAME: Key = of_keys(
    "key_server_name",
    Kind::Text,
    "The common name in the certificate of the server at key_server_address. By default key-server",
);

const LINK_TIME: Kind = Kind::Time(Nanos(0), Nanos::seconds(1), &[]);
/// Without this prefix, each of [`LINK_KEYS`] is a key of the emulated link.
const LINK_PREFIX: &str = "key_";
const LINK_KEYS: [Key; 4] = [
    of_keys("key_link_delay", LINK_TIME, "The delay of the key server's own link, each way"),
    of_keys("key_link_jitter", LINK_TIME, "The jitter of the key server's own link"),
    of_keys(
        "key_link_loss",
        Kind::Fraction,
        "The share of frames that the key server's own link loses",
    ),
    of_keys("key_link_rate", Kind::BitRate, "The rate of the key server's own link"),
];

const fn of_keys(name: &'static str, kind: Kind, help: &'static str) -> Key {
    Key::new(name, kind, help).qualifying().circumstance()
}

/// How a cell's ends, or a box, get their keys by GDOI.
#[derive(Clone, Debug, PartialEq)]
pub struct Membership {
    /// How each registers.
    pub registration: Registration,
    /// For which group.
    pub group: Group,
    /// For how long a subscriber accepts an expired key, if it has no newer one.
    pub grace: Nanos,
    /// A server that runs already. Without one, the throwaway lab gets its own.
    pub server: Option<SocketAddr>,
    pub(crate) server_name: String,
    link: Params,
}

impl Membership {
    /// The keys that it reads, besides [`REKEY_EVERY`] and those of the stream and its protection.
    pub fn keys() -> Vec<Key> {
        [&[KEY_SERVER], &Self::keys_for_own_server()[..], &LINK_KEYS].concat()
    }

    /// Those of them that apply to a member of a server that runs already.
    pub fn keys_for_own_server() -> Vec<Key> {
        [&Registration::KEYS[..], &GROUP_KEYS, &[KEY_GRACE, ADDRESS, NAME], &Certificates::FILES]
            .concat()
    }

    /// Whether a cell's keys come by GDOI.
    pub fn is_wanted(params: &Params) -> bool {
        params.find(&KEY_SERVER) == Some("gdoi")
    }

    /// Before any default is filled in: gives keys a lifetime, since GDOI has none without an end.
    pub fn import(params: &mut Params) -> Result<(), Objection> {
        if Self::is_wanted(params) {
            params.default_to(&REKEY_EVERY, REKEY_EVERY.check(&Group::USUAL_LIFETIME.into())?);
        }
        Ok(())
    }

    /// Completes a cell's values, and collapses those that do not apply.
    pub fn resolve(
        params: &mut Params,
        files: &Secrets,
        is_protected: bool,
    ) -> Result<(), Objection> {
        if !is_protected {
            params.collapse(&KEY_SERVER);
        }
        if !Self::is_wanted(params) {
            Self::keys()[1..].iter().for_each(|key| params.collapse(key));
            return Ok(());
        }
        params.default_to(&KEY_DELIVERY, "pull");
        params.default_to(&KEY_GRACE, KEY_GRACE.check(&"3600s".into())?);
        if params.0.contains_key(ADDRESS.name) {
            Self::resolve_own_server(params, files)?;
        } else if let Some(key) =
            [NAME].iter().chain(&Certificates::FILES).find(|key| params.0.contains_key(key.name))
        {
            let problem = format!("`{}` is for a key server of your own", key.name);
            return Err(key.invalid(problem, "add `key_server_address`, or remove it"));
        }
        Registration::resolve(params).map(drop)
    }

    fn resolve_own_server(params: &mut Params, files: &Secrets) -> Result<(), Objection> {
        if let Some(key) = LINK_KEYS.iter().find(|key| params.0.contains_key(key.name)) {
            return Err(key.invalid(
                "the way to your own key server is real",
                format!("remove `{}`", key.name),
            ));
        }
        let in_file = certificate_name(Certificates::of_files(files)?.1);
        params.default_to(&GDOI_CERTIFICATE, GDOI_CERTIFICATE.check(&in_file.as_str().into())?);
        if params.find(&GDOI_CERTIFICATE) != Some(in_file.as_str()) {
            let problem = format!("`member_key_file` holds a key of the kind {in_file}");
            return Err(GDOI_CERTIFICATE.invalid(problem, "leave `gdoi_certificate` out"));
        }
        Ok(())
    }

    /// That of a resolved cell, if its keys come by GDOI.
    pub fn read(
        params: &Params,
        kind: StreamKind,
        protection: Option<&Protection>,
    ) -> Result<Option<Self>, Objection> {
        let Some(protection) = protection.filter(|_| Self::is_wanted(params)) else {
            return Ok(None);
        };
        let of_link = params.only(&LINK_KEYS).0.into_iter();
        Ok(Some(Self {
            registration: Registration::read(params)?,
            group: Group::read(params, kind, protection)?,
            grace: params.get(&KEY_GRACE)?,
            server: params.find(&ADDRESS).map(socket_address).transpose()?,
            server_name: params.find(&NAME).unwrap_or(LabAuthority::SERVER).into(),
            link: Params(
                of_link.map(|(name, value)| (name[LINK_PREFIX.len()..].into(), value)).collect(),
            ),
        }))
    }

    /// What the runner must know of it. Subscribers take a key for `overlap` after its end in any case.
    pub fn plan(&self, overlap: Nanos) -> KeyServicePlan {
        KeyServicePlan {
            address: self.server.map(|server| server.ip()),
            link: self.link.clone(),
            scheme: self.registration.scheme(),
            rides_out: outage::ridden_out(self.group.key_lifetime, self.registration.timeout),
            accepted_for: outage::accepted_for(self.group.key_lifetime, overlap + self.grace),
        }
    }

    /// The certificates and keys that its jobs need.
    pub fn secrets(&self, files: &Secrets) -> Result<Secrets> {
        match self.server {
            Some(_) => Ok(Certificates::of_files(files)?.0),
            None => Certificates::issue(self.registration.key_kind),
        }
    }

    /// Opens the throwaway lab's key server.
    pub fn open_server(&self, secrets: &Secrets, site: &Site) -> Result<Box<dyn Forwarder>> {
        Ok(Box::new(ServerJob::open(self, secrets, site)?))
    }

    /// Opens the member for an end with this role. With `exports`, it keeps all keys for Wireshark.
    pub fn open_member(
        &self,
        secrets: &Secrets,
        (role, exports): (Role, bool),
        site: &Site,
        holder: Box<dyn KeyHolder>,
    ) -> Result<Box<dyn Forwarder>> {
        Ok(Box::new(MemberJob::open(self, secrets, (role, exports), site, holder)?))
    }

    /// Reads a key server's address as a user has typed it.
    pub fn parse_address(typed: &str) -> Option<SocketAddr> {
        let bare = typed.trim().trim_matches(['[', ']']).parse::<IpAddr>();
        bare.map(|address| SocketAddr::new(address, PORT)).or(typed.trim().parse()).ok()
    }
}

fn socket_address(typed: &str) -> Result<SocketAddr, Objection> {
    Membership::parse_address(typed).ok_or_else(|| {
        ADDRESS.invalid(
            format!("{typed:?} is not an IP address"),
            "write it as \"192.0.2.5\" or \"192.0.2.5:848\"",
        )
    })
}
