# The oldest Python and NumPy that the package supports, for `./dev check-python`.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.9
  - pip
  - pip:
      - numpy==1.24.0
      - onnx==1.19.1
      - onnxruntime==1.19.2
      - pillow==11.3.0
      - pytest==8.4.2
