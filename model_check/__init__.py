"""Compares Relite with ONNX Runtime on published models; see docs/real-models.md."""
