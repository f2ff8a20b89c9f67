"""Runs every scenario on the library that megenginelite loads, and writes observations.json."""

from __future__ import annotations

import json
import logging
from pathlib import Path

from client_check import networks, tensors


def main() -> None:
    logging.disable()  # The package logs each failure before it raises it.
    observations = {
        f"{scenario.__name__}: {label}": value
        for scenario in [*tensors.SCENARIOS, *networks.SCENARIOS]
        for label, value in scenario()
    }
    maps = Path("/proc/self/maps").read_text().splitlines()
    libraries = sorted({line.split(maxsplit=5)[-1] for line in maps if "liblite_shared" in line})
    report = {"libraries": libraries, "observations": observations}
    Path("observations.json").write_text(json.dumps(report))


if __name__ == "__main__":
    main()
