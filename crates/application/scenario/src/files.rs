//! The files that a cell's keys name.

use std::path::Path;

use triptime_plugin::{Key, Kind, Objection, Params, Secrets};

/// The content of each file that one of `keys` names, or the path of one that is too large to hold.
/// `folder` is the scenario's.
pub(crate) fn read(folder: &Path, keys: &[Key], params: &Params) -> Result<Secrets, Objection> {
    let mut files = Secrets::new();
    for (key, name) in keys.iter().filter_map(|key| Some((key, params.find::<&str>(key)?))) {
        let path = folder.join(name);
        let content = match key.kind {
            Kind::File => triptime_files::read(&path).map_err(|why| {
                key.invalid(
                    format!("cannot read {}: {why}", path.display()),
                    "it takes a file's path, written with / and relative to the scenario",
                )
            })?,
            Kind::LargeFile => path.into_os_string().into_encoded_bytes(),
            _ => continue,
        };
        files.insert(key.name.into(), content.into());
    }
    Ok(files)
}
