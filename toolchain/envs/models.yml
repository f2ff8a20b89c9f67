# What ./dev check-models and examples/embeddings need: Hugging Face's libraries and ONNX Runtime.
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
      # Only for the photographs that it includes.
      - scikit-image==0.26.0
      - transformers==5.23.0
