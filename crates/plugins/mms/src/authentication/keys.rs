//! The scenario keys for authentication, and the credentials that follow from them.

use triptime_pki::KeyKind;
use triptime_plugin::{Credentials, Error, Key, Kind, Objection, Params, Result, Secret, Secrets};
use triptime_stream::Role;

use super::{Authenticator, Signing};

pub(crate) const AUTHENTICATION: Key = Key::new(
    "authentication",
    Kind::Choice(&["none", "password", "certificate"]),
    "How the association itself is authenticated, with or without TLS. By default password if there is a password_file",
)
.or("none");
pub(crate) const PASSWORD_FILE: Key = Key::new(
    "password_file",
    Kind::File,
    "A file whose one line is the password. No result holds it",
)
.circumstance();
/// For a device. Between our own ends, the run makes them.
pub(crate) const CERTIFICATE_FILES: [Key; 3] = [
    Key::new(
        "authentication_certificate_file",
        Kind::File,
        "The client's RSA certificate, for authentication by certificate",
    )
    .circumstance(),
    Key::new("authentication_key_file", Kind::File, "Its unencrypted key").circumstance(),
    Key::new(
        "authentication_trust_file",
        Kind::File,
        "The authority of the device's certificate, or that certificate itself",
    )
    .circumstance(),
];

const PASSWORD: &str = "password";
/// Between our own ends, unless the scenario gives one.
const USUAL_PASSWORD: &[u8] = b"triptime";
/// Its length then takes one octet.
const LONGEST_PASSWORD: usize = 127;

/// The names in the credentials of one end's certificate, its key, and whom it trusts.
fn names_of(role: Role) -> [&'static str; 3] {
    match role {
        Role::Client => ["acse-client.pem", "acse-client.key", "acse-ca.pem"],
        Role::Server => ["acse-server.pem", "acse-server.key", "acse-ca.pem"],
    }
}

/// Before any default is filled in: a cell with a password uses it.
pub(crate) fn import(params: &mut Params) {
    if params.0.contains_key(PASSWORD_FILE.name) {
        params.default_to(&AUTHENTICATION, "password");
    }
}

pub(crate) fn is_by_certificate(params: &Params) -> bool {
    params.find(&AUTHENTICATION) == Some("certificate")
}

/// Checks the files that a cell needs, and collapses the others. For a device, none can be made up.
pub(crate) fn resolve(
    params: &mut Params,
    files: &Secrets,
    is_for_device: bool,
) -> Result<(), Objection> {
    let needs = |key: &Key| {
        AUTHENTICATION.invalid(format!("this authentication needs `{}`", key.name), key.help)
    };
    if params.find(&AUTHENTICATION) != Some("password") {
        params.collapse(&PASSWORD_FILE);
    } else if let Some(file) = files.get(PASSWORD_FILE.name) {
        password(file)?;
    } else if is_for_device {
        return Err(needs(&PASSWORD_FILE));
    }
    if !(is_by_certificate(params) && is_for_device) {
        CERTIFICATE_FILES.iter().for_each(|key| params.collapse(key));
        return Ok(());
    }
    let [certificate, key, trusted] =
        CERTIFICATE_FILES.map(|key| files.get(key.name).ok_or_else(|| needs(&key)));
    Signing::new(certificate?.expose(), key?.expose(), trusted?.expose()).map(drop).map_err(|why| {
        CERTIFICATE_FILES[0].invalid(
            format!("the files for authentication cannot be used: {why}"),
            "check all three",
        )
    })
}

/// The password in a file. No objection quotes it.
fn password(file: &Secret) -> Result<Secret, Objection> {
    let refuse = |why: &str| {
        Err(PASSWORD_FILE.invalid(
            format!("`password_file` {why}"),
            "save the password alone on one line, as UTF-8",
        ))
    };
    let Ok(text) = str::from_utf8(file.expose()) else { return refuse("is not UTF-8 text") };
    let line = text.trim_end_matches(['\r', '\n']);
    match line {
        "" => refuse("is empty"),
        _ if line.contains(char::is_control) => {
            refuse("has more than one line, or a control character")
        }
        _ if line.trim() != line => {
            refuse("begins or ends with a space, which may or may not be part of the password")
        }
        _ if line.len() > LONGEST_PASSWORD => refuse("is longer than the limit of 127 octets"),
        _ => Ok(line.as_bytes().to_vec().into()),
    }
}

pub(crate) fn add_credentials(
    params: &Params,
    files: &Secrets,
    credentials: &mut Credentials,
) -> Result<()> {
    if params.find(&AUTHENTICATION) == Some("password") {
        let given = files.get(PASSWORD_FILE.name).map(password).transpose()?;
        credentials
            .passwords
            .insert(PASSWORD.into(), given.unwrap_or_else(|| USUAL_PASSWORD.to_vec().into()));
    } else if is_by_certificate(params) && params.0.contains_key(CERTIFICATE_FILES[0].name) {
        let given = CERTIFICATE_FILES.iter().filter_map(|key| files.get(key.name).cloned());
        credentials.keys.extend(names_of(Role::Client).map(String::from).into_iter().zip(given));
    } else if is_by_certificate(params) {
        let own = triptime_tls::own_certificates(KeyKind::Rsa(2048))?;
        credentials.keys.extend(own.into_iter().map(|(name, file)| (format!("acse-{name}"), file)));
    }
    Ok(())
}

/// The password among a cell's credentials, if it has one.
pub(crate) fn password_in(credentials: &Credentials) -> Option<&Secret> {
    credentials.passwords.get(PASSWORD)
}

pub(crate) fn authenticator(
    params: &Params,
    role: Role,
    credentials: &Credentials,
) -> Result<Authenticator> {
    Ok(match params.get(&AUTHENTICATION)? {
        "password" => Authenticator::Password(
            password_in(credentials).ok_or(Error::NotReady("no password was given"))?.clone(),
        ),
        "certificate" => {
            let [certificate, key, trusted] = names_of(role).map(|name| credentials.key(name));
            Authenticator::Certificate(
                Signing::new(certificate?.expose(), key?.expose(), trusted?.expose())?.into(),
            )
        }
        _ => Authenticator::None,
    })
}

/// Overwrites the password wherever a frame holds it as an authentication value.
pub(crate) fn conceal(credentials: &Credentials, frame: &mut [u8]) {
    let Some(password) = password_in(credentials).map(Secret::expose) else { return };
    let length = password.len() as u8;
    // The last octet of the value's length, and then the password's tag and length.
    let element = Secret::from([&[length + 2, 0x80, length], password].concat());
    for place in Vec::from_iter(memchr::memmem::find_iter(frame, element.expose())) {
        frame[place + 3..][..password.len()].fill(b'*');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_is_the_same_however_its_line_ends_and_no_objection_quotes_it() {
        let read = |file: &[u8]| password(&file.to_vec().into()).map_err(|why| why.to_string());
        for file in ["s3 cret", "s3 cret\n", "s3 cret\r\n\r\n"] {
            assert_eq!(read(file.as_bytes()).unwrap().expose(), b"s3 cret");
        }
        for (file, cause) in [
            (&b"\n"[..], "is empty"),
            (b"s3cret \n", "ends with a space"),
            (b"user\ns3cret", "more than one line"),
            (b"\xff\xfes\x003\x00", "not UTF-8"),
            (&[b's'; 128], "limit of 127"),
        ] {
            let found = read(file).unwrap_err();
            assert!(found.contains(cause) && !found.contains("s3"), "{found}");
        }
    }
}
