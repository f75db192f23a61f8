//! Each target builds, and takes its seeds and whatever it has once found.
#![cfg(test)]

use std::fs;
use std::path::Path;
use std::process::Command;

#[test]
fn every_target_takes_its_seeds() {
    let (root, built) =
        (Path::new(env!("CARGO_MANIFEST_DIR")), Path::new(env!("CARGO_BIN_EXE_ber")));
    let files = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for source in files(&root.join("fuzz_targets")) {
        let name = source.file_stem().unwrap();
        let seeds = Vec::from_iter(files(&root.join("seeds").join(name)));
        let output = Command::new(built.with_file_name(name)).args(&seeds).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{said}");
        assert_eq!(said.matches("Executed ").count(), seeds.len(), "{said}");
    }
}
