# Ray, for examples/ray_data on a local cluster. Only `./dev check-python` uses it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2.5.4
  - pip
  - pip:
      - pillow==13.0.0
      - ray[data]==2.60.0
