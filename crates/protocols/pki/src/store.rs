//! A folder of PEM files that `triptime certs` keeps.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use openssl::x509::{CrlStatus, X509, X509Crl};

use crate::{Error, Identity, KeyKind, Profile, Result, load};

const CA: &str = "ca";
const CRL: &str = "crl.pem";

/// An authority in `ca.pem` and `ca.key`, what it has issued in `NAME.pem` and `NAME.key`, and what
/// it has revoked in `crl.pem`. Only the CRL is ever replaced.
pub struct Store {
    folder: PathBuf,
    authority: Identity,
}

impl Store {
    /// Makes a new authority, and its empty CRL.
    pub fn create(folder: &Path, profile: &Profile, kind: KeyKind) -> Result<Self> {
        fs::create_dir_all(folder)
            .map_err(Error::io(format!("cannot make {}", folder.display())))?;
        refuse_existing(&folder.join(CRL))?;
        let authority =
            write_identity(folder, CA, || Identity::self_signed(profile, kind.generate()?))?;
        let store = Self { folder: folder.into(), authority };
        store.write_crl(&store.authority.revoke(None, &[])?)?;
        Ok(store)
    }

    /// Opens an existing one.
    pub fn open(folder: &Path) -> Result<Self> {
        let (certificate, key) = (certificate(folder, CA)?, read(folder, "ca.key", load::key)?);
        Ok(Self { folder: folder.into(), authority: Identity { certificate, key } })
    }

    /// Issues `NAME.pem`, by default with a key of the authority's kind.
    pub fn issue(&self, name: &str, profile: &Profile, kind: Option<KeyKind>) -> Result<()> {
        let kind = kind
            .or(KeyKind::of(&self.authority.key))
            .ok_or(Error::Malformed("the authority's key is of an unknown kind"))?;
        write_identity(&self.folder, name, || self.authority.issue(profile, kind.generate()?))
            .map(drop)
    }

    /// Adds `NAME.pem` to the CRL, unless it is there.
    pub fn revoke(&self, name: &str) -> Result<()> {
        let certificate = certificate(&self.folder, name)?;
        if name == CA || !certificate.verify(&self.authority.key).unwrap_or(false) {
            return Err(Error::NotIssued(format!("this authority did not issue {name}.pem")));
        }
        let earlier = read(&self.folder, CRL, load::crls)?.swap_remove(0);
        if let CrlStatus::NotRevoked = earlier.get_by_cert(&certificate) {
            self.write_crl(
                &self.authority.revoke(Some(&earlier), &[certificate.serial_number()])?,
            )?;
        }
        Ok(())
    }

    fn write_crl(&self, crl: &X509Crl) -> Result<()> {
        let draft = self.folder.join(format!("{CRL}.new"));
        fs::write(&draft, crl.to_pem()?)?;
        Ok(fs::rename(draft, self.folder.join(CRL))?)
    }
}

fn certificate(folder: &Path, name: &str) -> Result<X509> {
    Ok(read(folder, &format!("{name}.pem"), load::certificates)?.swap_remove(0))
}

fn read<T>(folder: &Path, file: &str, parse: fn(&[u8]) -> Result<T>) -> Result<T> {
    let path = folder.join(file);
    triptime_files::read(&path)
        .map_err(Into::into)
        .and_then(|octets| parse(&octets))
        .map_err(|cause| Error::Unreadable(path, Box::new(cause)))
}

fn refuse_existing(path: &Path) -> Result<()> {
    if path.exists() {
        return Err(Error::Exists(format!("{} exists, and is never overwritten", path.display())));
    }
    Ok(())
}

fn write_identity(
    folder: &Path,
    name: &str,
    make: impl FnOnce() -> Result<Identity>,
) -> Result<Identity> {
    if name.is_empty() || name.contains('/') {
        return Err(Error::BadName(format!("{name:?} cannot name a file")));
    }
    let paths = ["key", "pem"].map(|extension| folder.join(format!("{name}.{extension}")));
    paths.iter().try_for_each(|path| refuse_existing(path))?;
    let identity = make()?;
    let contents = [
        (identity.key.private_key_to_pem_pkcs8()?, 0o600),
        (identity.certificate.to_pem()?, 0o666),
    ];
    for (path, (content, mode)) in paths.iter().zip(contents) {
        let written = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(mode)
            .open(path)
            .and_then(|mut file| file.write_all(&content));
        written.map_err(Error::io(format!("cannot write {}", path.display())))?;
    }
    Ok(identity)
}
