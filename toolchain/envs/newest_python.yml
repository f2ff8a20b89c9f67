# The newest Python, for ./dev check-packages.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
