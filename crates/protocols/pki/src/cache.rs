//! Keys for a run's own certificates. Those that take seconds to make are kept between runs.

use std::env;
use std::fs::{self, DirBuilder};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use openssl::pkey::{PKey, Private};

use crate::{Error, KeyKind, Result, load};

const SLOW_FROM_RSA_BITS: u32 = 3072;

/// The key for `role`. A cache that cannot be used only costs time.
pub fn key(kind: KeyKind, role: &str) -> Result<PKey<Private>> {
    let bits = kind.rsa_bits().filter(|&bits| bits >= SLOW_FROM_RSA_BITS);
    let Some(path) =
        bits.zip(folder()).map(|(bits, folder)| folder.join(format!("rsa-{bits}-{role}.pem")))
    else {
        return kind.generate();
    };
    let kept = fs::read(&path).ok().and_then(|pem| load::key(&pem).ok());
    if let Some(key) = kept.filter(|key| KeyKind::of(key) == Some(kind)) {
        return Ok(key);
    }
    let key = kind.generate()?;
    keep(&path, &key).ok();
    Ok(key)
}

fn folder() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    Some(named.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("triptime/keys"))
}

fn keep(path: &Path, key: &PKey<Private>) -> Result<()> {
    let folder = path.parent().ok_or_else(|| Error::BadName("no folder".into()))?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // A temporary file has mode 0600, and takes its name only when it is whole.
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(&key.private_key_to_pem_pkcs8()?)?;
    draft.persist(path).map_err(|failure| failure.error)?;
    Ok(())
}
