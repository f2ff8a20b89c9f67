# The source of the benchmark's networks, and the runtimes that Relite is timed beside.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - numpy=2.5.4
  - pytorch-cpu=2.13.0
  - torchvision=0.28.0=cpu*
  - timm=1.0.27
  - pip
  - pip:
      - onnx==1.22.0
      - onnxruntime==1.32.0
      - openvino==2026.5.1
