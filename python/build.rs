//! Names the build after its sources. Two commits can have one version number and yet give other traces.

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

fn main() -> std::io::Result<()> {
    let mut digest = Sha256::new();
    for source in ["../src", "../Cargo.lock"] {
        println!("cargo::rerun-if-changed={source}");
        for entry in WalkDir::new(source).sort_by_file_name() {
            let path = entry?.into_path();
            if path.extension().is_some_and(|extension| extension == "rs" || extension == "lock") {
                digest.update(std::fs::read_to_string(path)?.replace("\r\n", "\n"));
            }
        }
    }
    let digest: String = digest.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect();
    println!("cargo::rustc-env=SOURCE_DIGEST={digest}");
    Ok(())
}
