# What builds, lints and tests the crates.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.95.0
  - pkg-config=0.29.2
