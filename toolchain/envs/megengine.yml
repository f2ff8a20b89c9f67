# MegEngine and MegEngine Lite: they write .mge files, give expected values and are a timed peer.
# The last release needs an older Python and NumPy than the main environment has.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.9
  - pip
  - pip:
      - megengine==1.13.0
      - numpy==1.23.5
