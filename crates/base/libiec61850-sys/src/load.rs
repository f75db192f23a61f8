//! Finding the library, and checking that it is one that our declarations fit.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, io};

use crate::api::{Core, Routed, Secure, Version};

/// Names the shared library's file.
pub const PATH_VARIABLE: &str = "LIBIEC61850_PATH";
/// What to ask the system's loader for. The library's soname is its whole version.
const NAMES: [&str; 3] = ["libiec61850.so", "libiec61850.so.1.6.1", "libiec61850.so.1.6.0"];
const SERIES: &str = "1.6.";

/// This host has no build of the library that can do what was asked.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "{0}. Build libiec61850 1.6 as a shared library, with mbed TLS for TLS and the routed protocols, and set {PATH_VARIABLE} to that file"
)]
pub struct Missing(String);

/// The loaded library.
pub struct Library {
    /// As it states it.
    pub version: String,
    /// The file that was loaded.
    pub path: PathBuf,
    pub(crate) core: Core,
    routed: Result<Routed, &'static str>,
    secure: Result<Secure, &'static str>,
}

impl Library {
    /// Loads it when first asked.
    pub fn get() -> Result<&'static Self, Missing> {
        static LOADED: LazyLock<Result<Library, Missing>> = LazyLock::new(Library::load);
        LOADED.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn routed(&self) -> Result<&Routed, Missing> {
        self.routed.as_ref().map_err(|name| lacks(&self.path, name))
    }

    pub(crate) fn secure(&self) -> Result<&Secure, Missing> {
        self.secure.as_ref().map_err(|name| lacks(&self.path, name))
    }

    fn load() -> Result<Self, Missing> {
        let (library, name) = match env::var_os(PATH_VARIABLE).filter(|value| !value.is_empty()) {
            Some(given) => {
                // A daemon works in its lab's folder, and has the user's in PWD.
                let path = PathBuf::from(env::var_os("PWD").unwrap_or_default()).join(given);
                (open(&path).map_err(|why| Missing(format!("cannot load {why}")))?, path)
            }
            None => (NAMES.iter().map(PathBuf::from))
                .find_map(|name| Some((open(&name).ok()?, name)))
                .ok_or_else(|| Missing("libiec61850 is not on the system's library path".into()))?,
        };
        let ask = Version::find(library)
            .map_err(|function| lacks(&name, function))?
            .LibIEC61850_getVersionString;
        // SAFETY: in every version it takes nothing, and returns a constant string.
        let version = unsafe { CStr::from_ptr(ask()) }.to_string_lossy().into_owned();
        if !version.starts_with(SERIES) {
            return Err(Missing(format!("{} is version {version}", name.display())));
        }
        Ok(Self {
            version,
            core: Core::find(library).map_err(|function| lacks(&name, function))?,
            routed: Routed::find(library),
            secure: Secure::find(library),
            path: file_of(ask as *const _).unwrap_or(name),
        })
    }
}

/// Sends what C code prints to nowhere, from now on. The library prints packets and certificates,
/// and a pipe that nobody reads would stop it. Rust's own output is not affected.
pub fn silence() -> io::Result<()> {
    unsafe extern "C" {
        static mut stdout: *mut libc::FILE;
        static mut stderr: *mut libc::FILE;
    }
    // SAFETY: glibc lets a program assign these, and no other thread is in C code that prints.
    unsafe {
        let nowhere = libc::fopen(c"/dev/null".as_ptr(), c"we".as_ptr());
        if nowhere.is_null() {
            return Err(io::Error::last_os_error());
        }
        (stdout, stderr) = (nowhere, nowhere);
    }
    Ok(())
}

fn open(path: &Path) -> Result<&'static libloading::Library, String> {
    // SAFETY: the user has chosen this file as code to run.
    match unsafe { libloading::Library::new(path) } {
        Ok(library) => Ok(Box::leak(library.into())),
        Err(error) => Err(std::error::Error::source(&error).unwrap_or(&error).to_string()),
    }
}

fn lacks(path: &Path, function: &str) -> Missing {
    Missing(format!("{} has no {function}", path.display()))
}

fn file_of(function: *const libc::c_void) -> Option<PathBuf> {
    let mut found = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: on success, `found` is filled in, and its name is a string that the loader keeps.
    unsafe {
        (libc::dladdr(function, found.as_mut_ptr()) != 0).then(|| {
            OsStr::from_bytes(CStr::from_ptr(found.assume_init().dli_fname).to_bytes()).into()
        })
    }
}
