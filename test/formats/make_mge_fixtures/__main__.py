"""Has MegEngine write the models in ../mge, and the outputs that it computes from them.

    $(toolchain/ensure_env.sh toolchain/envs/megengine.yml)/bin/python \\
        test/formats/make_mge_fixtures [MODULE...]

Every module of this folder that has a `main` writes one group of fixtures, from a seed of its own.
"""

import importlib
import os
import sys
from pathlib import Path

# MegEngine's reference kernels; some of its fast ones are wrong.
os.environ["MGB_USE_MEGDNN_DBG"] = "2"

import dumping

for name in sys.argv[1:] or sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py")):
    module = importlib.import_module(name)
    if hasattr(module, "main"):
        dumping.seed(name)
        module.main()
