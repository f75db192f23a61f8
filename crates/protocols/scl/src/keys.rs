//! The scenario keys that name a control block.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use triptime_settings::{self as settings, Key, Objection, Params, Secrets, nearest};

use crate::{ControlBlock, DataSet, Kind, Result, Station};

const SCL: Key = Key::new("scl", settings::Kind::LargeFile, "An SCD, CID, ICD or IID file");
const CONTROL_BLOCK: Key = Key::new(
    "control_block",
    settings::Kind::Text,
    "One of its control blocks, which sets the content, addressing and timing. Its reference, IED/LD/name, or its name if no other has that",
);

/// For a transport that can take its content from a file.
pub const KEYS: [Key; 2] = [SCL, CONTROL_BLOCK];

/// The control block that a cell names, with its data set. `None` if it names none, or if this is its
/// control, which has the cell's values already.
pub fn named(
    params: &mut Params,
    files: &Secrets,
    kind: Kind,
) -> Result<Option<(ControlBlock, DataSet)>, Objection> {
    let (path, name) = match (files.get(SCL.name), params.find::<&str>(&CONTROL_BLOCK)) {
        (Some(path), Some(name)) => (Path::new(OsStr::from_bytes(path.expose())), name),
        (Some(_), None) => {
            return Err(
                SCL.invalid("`scl` needs a `control_block`", "`triptime inspect` lists them")
            );
        }
        (None, Some(_)) if params.find::<&str>(&SCL).is_none() => {
            return Err(CONTROL_BLOCK.invalid("`control_block` needs its file", "add `scl`"));
        }
        (None, _) => return Ok(None),
    };
    let station = load_shared(path)
        .map_err(|why| SCL.invalid(format!("{why}"), "a path is relative to the scenario"))?;
    let block = find(&station, name, kind)?.clone();
    params.set(&CONTROL_BLOCK, block.reference.as_str());
    let Some(data_set) = block.data_set.clone() else {
        return Err(Objection::Unsupported(block.why_it_has_no_size().into()));
    };
    Ok(Some((block, data_set)))
}

/// Reads a file once in a process. Each of a station's hundreds of cells names the same one.
pub fn load_shared(path: &Path) -> Result<Arc<Station>> {
    static LOADED: LazyLock<Mutex<HashMap<PathBuf, Arc<Station>>>> = LazyLock::new(Mutex::default);
    let mut loaded = LOADED.lock().expect("no holder panics");
    let station =
        loaded.get(path).cloned().map_or_else(|| Station::load(path).map(Arc::new), Ok)?;
    loaded.insert(path.into(), station.clone());
    Ok(station)
}

fn find<'a>(station: &'a Station, typed: &str, kind: Kind) -> Result<&'a ControlBlock, Objection> {
    let of_kind = || station.control_blocks.iter().filter(|block| block.kind == kind);
    if let Some(exact) = of_kind().find(|block| block.reference == typed) {
        return Ok(exact);
    }
    let wanted = typed.replace('$', ".").to_lowercase();
    let is_meant = |candidate: &&ControlBlock| candidate.spellings().contains(&wanted);
    let kind = format!("{kind:?}").to_lowercase();
    match Vec::from_iter(of_kind().filter(is_meant))[..] {
        [only] => Ok(only),
        [] => {
            let near = nearest(
                &typed.to_lowercase(),
                of_kind().flat_map(|block| [block.reference.as_str(), &block.name]),
            );
            let fix = near.map_or("`triptime inspect` lists them".into(), |nearest| {
                format!("did you mean {nearest:?}?")
            });
            Err(CONTROL_BLOCK
                .invalid(format!("the file has no {kind} control block {typed:?}"), fix))
        }
        [one, other, ..] => Err(CONTROL_BLOCK.invalid(
            format!("several {kind} control blocks are named {typed:?}"),
            format!("give its reference, such as {:?} or {:?}", one.reference, other.reference),
        )),
    }
}
