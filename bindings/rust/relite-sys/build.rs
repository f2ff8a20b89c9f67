//! Finds librelite, and links it so that `cargo run` and `cargo test` find it as well.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const LIBRARY: &str = "librelite.so.1";

fn main() -> ExitCode {
    for name in ["DOCS_RS", "RELITE_LIB_DIR"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    if env::var_os("DOCS_RS").is_some() {
        return ExitCode::SUCCESS; // Documenting and linting link nothing.
    }
    match find_folder().and_then(|folder| link(&folder).map_err(|error| error.to_string())) {
        Ok(()) => ExitCode::SUCCESS,
        Err(message) => {
            eprintln!("{message}");
            ExitCode::FAILURE
        }
    }
}

fn find_folder() -> Result<PathBuf, String> {
    if let Some(folder) = env::var_os("RELITE_LIB_DIR").filter(|folder| !folder.is_empty()) {
        let folder = PathBuf::from(folder);
        // Cargo runs this script in the crate's folder, not where the user is.
        let problem = if folder.is_relative() {
            "is not an absolute path".to_owned()
        } else if !has_library(&folder) {
            format!("has no {LIBRARY}")
        } else {
            return Ok(folder);
        };
        return Err(format!("RELITE_LIB_DIR is {folder:?}, which {problem}."));
    }
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../dist/lib");
    let found = Some(checkout).filter(|folder| has_library(folder));
    found.or_else(ask_pkg_config).ok_or_else(|| {
        format!(
            "Cannot find {LIBRARY}. Unpack Relite's C archive, or run `./dev build` in its \
             checkout, and then either\n\
             - set RELITE_LIB_DIR to the absolute path of its lib folder, or\n\
             - add its lib/pkgconfig folder to PKG_CONFIG_PATH, with pkg-config installed."
        )
    })
}

fn has_library(folder: &Path) -> bool {
    folder.join(LIBRARY).is_file()
}

fn ask_pkg_config() -> Option<PathBuf> {
    for name in ["PKG_CONFIG", "PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    let program = env::var_os("PKG_CONFIG").unwrap_or("pkg-config".into());
    let mut command = Command::new(program);
    let answer = command
        .args(["--variable=libdir", "relite"])
        .output()
        .ok()?;
    // It escapes spaces for the shell, and some versions each byte beyond ASCII.
    let mut folder = answer.stdout.trim_ascii_end().to_vec();
    folder.retain(|&byte| byte != b'\\');
    Some(PathBuf::from(OsString::from_vec(folder))).filter(|folder| has_library(folder))
}

/// A dependency cannot give a program an rpath, but Cargo puts the search paths that lie in its
/// target folder on `LD_LIBRARY_PATH`. So the library is linked through symbolic links there, which
/// also keeps the other libraries of its folder from hiding the system's.
fn link(folder: &Path) -> io::Result<()> {
    let folder = folder.canonicalize()?;
    let library = folder.join(LIBRARY);
    let links = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    for name in [LIBRARY, "librelite.so"] {
        let _ = fs::remove_file(links.join(name)); // From an earlier build, if there was one.
        symlink(&library, links.join(name))?;
    }
    println!("cargo::rerun-if-changed={}", library.display());
    println!("cargo::rustc-link-search=native={}", links.display());
    println!("cargo::rustc-link-lib=dylib=relite");
    Ok(())
}
