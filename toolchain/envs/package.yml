# What writes the packages, and tries them as a user would.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2.5.4
  - hatchling=1.32.4
  - auditwheel=6.6.0
  - bubblewrap=0.11.1
  - pip
