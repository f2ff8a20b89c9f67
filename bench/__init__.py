"""The benchmark: checks Relite on a model zoo and times it beside other runtimes."""

import os

# ONNX Runtime sends telemetry by default. Set here to precede its import, in child processes too.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
