//! IKE's scenario keys, and what they tell charon.

use serde_json::json;
use triptime_crypto::packet::Combined;
use triptime_measure::Nanos;
use triptime_pki::{Identity, KeyKind, Profile};
use triptime_plugin::{Error, Key, Kind, Objection, Params, Result, Secrets};

use super::vici::{NAME, Vici};
use crate::engine::Place;
use crate::proposal::{Esp, Proposal};

const VERSION: Key =
    Key::new("ike_version", Kind::Integer(1, 2), "For strongswan: IKEv1 in main mode, or IKEv2")
        .or("2")
        .qualifying();
pub(crate) const AUTH: Key = Key::new(
    "ike_auth",
    Kind::Choice(&["psk", "rsa", "ecdsa-p256"]),
    "How the gateways authenticate: a shared key, or certificates with RSA-2048 or P-256 keys",
)
.or("psk")
.qualifying();
pub(crate) const GROUP: Key = Key::new(
    "ike_group",
    Kind::Text,
    "The DH group, by number or by strongSwan's name: 1 modp768, 2 modp1024, 5 modp1536, 14 modp2048, 15 modp3072, 16 modp4096, 19 ecp256, 20 ecp384, 21 ecp521, 31 curve25519",
)
.or("ecp256")
.qualifying();

pub(crate) const KEYS: [Key; 3] = [VERSION, AUTH, GROUP];

/// From the weakest to the strongest.
const GROUPS: [(&str, &str); 10] = [
    ("1", "modp768"),
    ("2", "modp1024"),
    ("5", "modp1536"),
    ("14", "modp2048"),
    ("19", "ecp256"),
    ("31", "curve25519"),
    ("15", "modp3072"),
    ("16", "modp4096"),
    ("20", "ecp384"),
    ("21", "ecp521"),
];
const WEAK_GROUPS: usize = 3;

/// A wrong group is a mistake even where IKE is not used.
pub(crate) fn resolve(params: &mut Params, is_used: bool) -> Result<(), Objection> {
    params.fill_defaults(&KEYS);
    let typed = params.get::<&str>(&GROUP)?.to_lowercase().replace("x25519", "curve25519");
    let (_, name) = GROUPS.iter().find(|(number, name)| [*number, *name].contains(&typed.as_str())).ok_or_else(|| {
        let problem = match typed.as_str() {
            "7" | "ec2n163" => "DH group 7 was only ever in one vendor's products, and strongSwan does not have it".into(),
            _ => format!("there is no DH group \"{}\" here", typed.escape_debug()),
        };
        GROUP.invalid(problem, GROUP.help)
    })?;
    params.set(&GROUP, *name);
    if !is_used {
        KEYS.iter().for_each(|key| params.collapse(key));
    }
    Ok(())
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ike {
    pub(super) version: u8,
    /// `None` for a shared key.
    certificate: Option<KeyKind>,
    /// Its place in [`GROUPS`].
    group: usize,
}

impl Ike {
    /// `None` unless a resolved cell uses IKE.
    pub(crate) fn read(params: &Params) -> Option<Self> {
        let group: &str = params.find(&GROUP)?;
        Some(Self {
            version: params.find(&VERSION)?,
            certificate: KeyKind::named(params.find(&AUTH)?, 2048),
            group: GROUPS.iter().position(|(_, name)| *name == group)?,
        })
    }

    fn group(&self) -> &'static str {
        GROUPS[self.group].1
    }

    /// Whether it is no weaker than this way to authenticate and this group.
    pub(crate) fn is_at_least(&self, auth: &str, group: &str) -> bool {
        (auth == "psk" || self.certificate.is_some())
            && GROUPS[..=self.group].iter().any(|(_, name)| *name == group)
    }

    pub(crate) fn weakness(&self) -> Option<String> {
        let of_group =
            (self.group < WEAK_GROUPS).then_some("DH groups under 2048 bits are too small");
        of_group.or((self.version == 1).then_some("RFC 9395 deprecates IKEv1")).map(Into::into)
    }

    pub(crate) fn check(
        &self,
        proposal: Proposal,
        rekey_every: Option<Nanos>,
    ) -> Result<(), Objection> {
        let why = match proposal {
            Proposal { esp: Some(_), ah: Some(_), .. } => {
                "strongSwan does not put AH around ESP; the other engines do"
            }
            Proposal { esp: Some(Esp::Combined(Combined::ChaCha20Poly1305)), .. }
                if self.version == 1 =>
            {
                "IKEv1 has no ChaCha20-Poly1305"
            }
            _ if rekey_every.is_some_and(|every| every < Nanos::millis(100)) => {
                "strongSwan is rekeyed at most ten times a second"
            }
            _ => return Ok(()),
        };
        Err(Objection::Unsupported(why.into()))
    }

    /// A shared key; or an authority, and a certificate and a key for each gateway.
    pub(crate) fn credentials(&self) -> Result<Secrets> {
        let Some(kind) = self.certificate else {
            let mut key = [0; 32];
            triptime_crypto::randomize(&mut key)?;
            return Ok([("psk".into(), hex::encode(key).into_bytes().into())].into());
        };
        let profile = |name| Profile::bundled(name).ok_or(Error::NotReady("no such profile"));
        let authority = Identity::self_signed(&profile("ca")?, kind.generate()?)?;
        let mut all = Secrets::from([("ca".into(), authority.certificate.to_pem()?.into())]);
        for position in 0..2 {
            let own = authority.issue(
                &profile("client")?.named(&format!("gateway {}", position + 1)),
                kind.generate()?,
            )?;
            all.insert(format!("certificate {position}"), own.certificate.to_pem()?.into());
            all.insert(format!("key {position}"), own.key.private_key_to_pem_pkcs8()?.into());
        }
        Ok(all)
    }

    /// Gives charon its credentials and its one connection. charon never rekeys by itself, and a
    /// rekey makes a new DH exchange.
    pub(super) fn load(
        &self,
        vici: &mut Vici,
        place: &Place,
        proposal: Proposal,
        credentials: &Secrets,
    ) -> Result<()> {
        let text = |name: &str| {
            Ok::<_, Error>(str::from_utf8(
                credentials.get(name).ok_or_else(|| Error::Broken(format!("no {name}")))?.expose(),
            )?)
        };
        let (local, remote) = if self.certificate.is_some() {
            vici.order("load-cert", json!({ "type": "X509", "flag": "CA", "data": text("ca")? }))?;
            vici.order(
                "load-key",
                json!({ "type": "any", "data": text(&format!("key {}", place.position))? }),
            )?;
            (
                json!({ "auth": "pubkey", "certs": [text(&format!("certificate {}", place.position))?] }),
                json!({ "auth": "pubkey" }),
            )
        } else {
            vici.order("load-shared", json!({ "type": "IKE", "data": text("psk")? }))?;
            (json!({ "auth": "psk" }), json!({ "auth": "psk" }))
        };

        let (group, algorithms) = (self.group(), Proposal { esn: false, ..proposal }.to_string());
        let (protocol, algorithms) = algorithms
            .strip_prefix("ah-")
            .map_or(("esp_proposals", &*algorithms), |hash| ("ah_proposals", hash));
        let [local_ts, remote_ts] =
            place.subnets.map(|(address, length)| format!("{address}/{length}"));
        let child = json!({
            protocol: [format!("{algorithms}-{group}{}", if proposal.esn { "-esn" } else { "" })],
            "local_ts": [local_ts], "remote_ts": [remote_ts], "rekey_time": "0",
        });
        let connection = json!({
            "version": self.version.to_string(), "proposals": [format!("aes256-sha256-{group}")],
            "local_addrs": [place.gateways[0]], "remote_addrs": [place.gateways[1]],
            "mobike": "no", "rekey_time": "0", "reauth_time": "0", "send_cert": "always",
            "local": local, "remote": remote, "children": { NAME: child },
        });
        vici.order("load-conn", json!({ NAME: connection }))
    }
}
