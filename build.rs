//! Compiles `proto/` without `protoc`, and lists the files of `queries/` for embedding. It also sets
//! how the command is linked.

use std::error::Error;
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=proto");
    println!("cargo:rerun-if-changed=queries");
    let out_dir = PathBuf::from(env::var("OUT_DIR")?);

    let mut descriptors = protox::compile(files_in(Path::new("proto"), "proto")?, ["proto"])?;
    for file in &mut descriptors.file {
        file.source_code_info = None;
    }
    fs::write(out_dir.join("descriptors.bin"), descriptors.encode_to_vec())?;
    // Sorted maps keep the output the same from run to run.
    prost_build::Config::new()
        .btree_map(["."])
        .include_file("messages.rs")
        .compile_fds(descriptors)?;

    // These make the command start sooner. Programs that use the library are not affected.
    if env::var("TARGET")?.ends_with("-linux-gnu") {
        // Loading it at a random address means rewriting 5 MB of its pointers, which is a third of
        // the time of a quick analysis. Its heap, stack and system libraries are still placed at
        // random.
        println!("cargo:rustc-link-arg-bins=-no-pie");
        // With GCC's unwinder inside it, it does not load `libgcc_s`. This is what `-static-libgcc`
        // would do, but Rust names that library itself.
        println!(
            "cargo:rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state"
        );
    }

    let queries = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("queries");
    let mut listing = String::from("&[\n");
    for path in files_in(&queries, "sql")? {
        let name = path.file_stem().unwrap_or_default();
        writeln!(listing, "({name:?}, include_str!({path:?})),")?;
    }
    fs::write(out_dir.join("queries.rs"), listing + "]")?;
    Ok(())
}

fn files_in(folder: &Path, extension: &str) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    Ok(paths)
}
