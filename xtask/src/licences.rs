//! The licences of what goes into the binary.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::shell::{cargo, command, output};

/// Each other crate in the binary with its licence, and then their texts, each once.
pub(crate) fn notices() -> Result<String> {
    let used = tree("--package triptime --edges normal,build")?;
    let metadata =
        output(&mut cargo("metadata --locked --format-version 1 --filter-platform host-tuple"))?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    let (mut list, mut texts) = (String::new(), BTreeMap::<String, Vec<String>>::new());
    for package in metadata["packages"].as_array().context("cargo lists no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        let Some(licence) = used.get(&name) else { continue };
        list += &format!("{name}: {licence}\n");
        for text in texts_in(Path::new(field("manifest_path")).parent().context("no folder")?)? {
            texts.entry(text).or_default().push(name.clone());
        }
    }
    let texts =
        texts.iter().map(|(text, names)| format!("\n==== {} ====\n\n{text}\n", names.join(", ")));
    Ok(format!(
        "triptime is built from these crates, with OpenSSL and libsodium.\n\n{list}{}",
        String::from_iter(texts)
    ))
}

/// Other people's crates, each with its licence. Ours have their folder after the version.
fn tree(flags: &str) -> Result<BTreeMap<String, String>> {
    let tree =
        output(&mut cargo(&format!("tree --locked --prefix none --format {{p}}|{{l}}| {flags}")))?;
    let entry = |line: &str| {
        let mut parts = line.split('|');
        let name =
            parts.next().filter(|name| !name.contains("(/"))?.trim_end_matches(" (proc-macro)");
        Some((name.to_owned(), parts.next()?.to_owned()))
    };
    Ok(tree.lines().filter_map(entry).collect())
}

/// A crate's own, and those of the two C libraries that crates carry inside.
fn texts_in(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        match name.as_str() {
            "OPENSSL" => texts.push(fs::read_to_string(path.join("LICENSE.txt"))?),
            "LATEST.TAR.GZ" => texts.push(output(
                command("tar", "--extract --to-stdout libsodium-stable/LICENSE --file").arg(path),
            )?),
            _ if path.is_file()
                && ["LICEN", "COPY", "NOTICE"].iter().any(|prefix| name.starts_with(prefix)) =>
            {
                texts.push(String::from_utf8_lossy(&fs::read(path)?).into());
            }
            _ => {}
        }
    }
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use spdx::{Expression, ParseMode};

    /// None of these asks more of a user than to pass on a notice.
    const ALLOWED: [&str; 9] = [
        "0BSD",
        "Apache-2.0",
        "BSD-2-Clause",
        "BSD-3-Clause",
        "ISC",
        "MIT",
        "NCSA",
        "Unicode-3.0",
        "Zlib",
    ];

    fn is_allowed(licence: &str) -> bool {
        Expression::parse_mode(licence, ParseMode::LAX).is_ok_and(|expression| {
            expression
                .evaluate(|term| term.license.id().is_some_and(|id| ALLOWED.contains(&id.name)))
        })
    }

    #[test]
    fn every_dependency_has_a_permissive_licence() {
        let mut all = super::tree("--workspace --edges normal,build,dev").unwrap();
        assert!(all.keys().any(|name| name.starts_with("rustls v")), "{all:?}");
        all.retain(|_, licence| !is_allowed(licence));
        assert!(all.is_empty(), "{all:?}");
    }

    #[test]
    fn copyleft_or_no_licence_would_fail_that() {
        assert!(!["GPL-3.0-only", "MIT AND MPL-2.0", ""].into_iter().any(is_allowed));
        assert!(is_allowed("GPL-2.0-only OR MIT"));
    }
}
