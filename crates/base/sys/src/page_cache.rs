//! The kernel's copies of files in memory.

use std::fs::File;
use std::io;
use std::path::Path;

use nix::fcntl::{PosixFadviseAdvice, posix_fadvise};

/// Has the kernel drop its copy of a file, so that the next reader gets it in other memory.
///
/// Pages that a process has mapped stay where they are, and so does a file that exists only in memory.
pub fn forget(path: &Path) -> io::Result<()> {
    let file = File::open(path)?;
    // The kernel keeps any page that it has not written out yet, as just after a build.
    file.sync_data()?;
    Ok(posix_fadvise(&file, 0, 0, PosixFadviseAdvice::POSIX_FADV_DONTNEED)?)
}
