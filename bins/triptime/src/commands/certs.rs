use std::path::Path;

use anyhow::{Context, Result, ensure};
use triptime_pki::{KeyKind, Profile, Store};

use crate::arguments::{Certs, CertsAction};
use crate::process::print;

pub(crate) fn certs(arguments: Certs) -> Result<()> {
    let Certs { dir, certificate, key_bits, profiles, action } = arguments;
    let is_for_lab = matches!(action, Some(CertsAction::Lab { .. }));
    ensure!(
        !is_for_lab || (certificate.is_none() && key_bits.is_none() && profiles.is_none()),
        "a lab's credentials are always ECDSA P-256, with fixed profiles"
    );
    let dir = dir.unwrap_or(if is_for_lab { "lab" } else { "pki" }.into());
    let name = certificate.as_deref().or(key_bits.map(|_| "rsa"));
    let kind = name.and_then(|name| KeyKind::named(name, key_bits.unwrap_or(2048)));
    ensure!(key_bits.is_none() || name == Some("rsa"), "--key-bits is only for RSA");
    let profile = |name: &str| find_profile(profiles.as_deref(), name);

    match action {
        None => {
            let [authority, server, client] = ["ca", "server", "client"].map(profile);
            let (authority, leaves) = (authority?, [("server", server?), ("client", client?)]);
            let store = Store::create(&dir, &authority, kind.unwrap_or(KeyKind::Rsa(2048)))?;
            leaves.iter().try_for_each(|(name, profile)| store.issue(name, profile, None))?;
            print(&format!(
                "Wrote ca, server and client (each .pem and .key) and crl.pem to {}",
                dir.display()
            ));
        }
        Some(CertsAction::Issue { name, profile: of }) => {
            let profile = profile(&of)?.named(&name);
            Store::open(&dir)?.issue(&name, &profile, kind)?;
            print(&format!("Wrote {name}.pem and {name}.key to {}", dir.display()));
        }
        Some(CertsAction::Lab { hosts }) => {
            let issued = triptime_pki::lab::issue(&dir, &hosts)?;
            print(&match issued[..] {
                [] => format!("{} has all of these already.", dir.display()),
                _ => format!(
                    "Wrote {} (each .pem and .key) to {}.\nGive each host its own two files, ca.pem and crl.pem. Keep ca.key and runner.key here.",
                    issued.join(", "),
                    dir.display()
                ),
            });
        }
        Some(CertsAction::Revoke { name }) => {
            Store::open(&dir)?.revoke(name.trim_end_matches(".pem"))?;
            print(&format!("{name} is revoked in {}", dir.join("crl.pem").display()));
        }
    }
    Ok(())
}

/// `NAME.toml` in the user's folder, or else the bundled profile.
fn find_profile(folder: Option<&Path>, name: &str) -> Result<Profile> {
    ensure!(folder.is_none_or(Path::is_dir), "--profiles must name a folder");
    match folder.map(|folder| folder.join(format!("{name}.toml"))).filter(|path| path.exists()) {
        Some(path) => {
            let text = triptime_files::read_text(&path).map_err(Into::into);
            text.and_then(|text| Profile::parse(&text))
                .with_context(|| format!("cannot read {}", path.display()))
        }
        None => Profile::bundled(name).with_context(|| {
            format!("there is no profile {name:?}; the bundled ones are ca, server and client")
        }),
    }
}
