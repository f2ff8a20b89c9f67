"""Takes a PyTorch module to ONNX and, through a neutral description, to .mge."""
