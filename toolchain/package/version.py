"""The project's version, whose one source is relite.h."""

import re
from pathlib import Path

_HEADER = Path(__file__).resolve().parents[2] / "c_api" / "relite" / "relite.h"

VERSION = ".".join(re.findall(r"#define RELITE_VERSION_[A-Z]+ (\d+)", _HEADER.read_text("utf-8")))
