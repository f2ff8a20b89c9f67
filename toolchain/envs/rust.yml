# The compiler, Clippy and rustfmt for the Rust client of the MegEngine Lite API in test/rust.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.95.0
