use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::failure::Failure;
use crate::{bundled, print};

const TEMPLATE: &str = include_str!("../../../../scenarios/template.toml");

pub(crate) fn init(name: &Path) -> Result<(), Failure> {
    let (path, text) = match bundled::bundled(name) {
        Some(source) => (PathBuf::from(source.name), source.text),
        None => (name.into(), TEMPLATE.into()),
    };
    let path = if path.extension().is_some_and(|it| it == "toml") {
        path
    } else {
        path.with_added_extension("toml")
    };
    let written = File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes()));
    written.with_context(|| format!("cannot write {}", path.display())).map_err(Failure::Input)?;
    print(&format!("Wrote {}. Edit it, then give it to `triptime run`.", path.display()));
    Ok(())
}
