//! Exists so that Cargo applies the `openssl-src` features in the manifest.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
}
