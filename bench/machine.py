"""The CPU: its name, its cores and its measured arithmetic peak."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import platform
import subprocess
from collections.abc import Iterator
from pathlib import Path

from bench.errors import BenchError


@dataclasses.dataclass(frozen=True)
class Peak:
    isa: str
    gflops: float


def cpu_name() -> str:
    first_cpu = Path("/proc/cpuinfo").read_text().split("\n\n")[0]
    pairs = (line.partition(":") for line in first_cpu.splitlines())
    fields = {key.strip(): value.strip() for key, _, value in pairs}
    if "model name" not in fields:
        return platform.machine()
    # Virtual machines often hide the generation from the name.
    return (
        f"{fields['model name']} (family {fields.get('cpu family')}, model {fields.get('model')})"
    )


def choose_cpus(count: int) -> list[int]:
    """`count` of the CPUs open to this process, sharing no core for as long as that is possible."""
    allowed = sorted(os.sched_getaffinity(0))
    if count > len(allowed):
        raise BenchError(f"cannot time {count} threads on {len(allowed)} CPUs; see --threads")
    cores: dict[str, int] = {}
    for cpu in allowed:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        cores.setdefault(siblings.read_text() if siblings.exists() else str(cpu), cpu)
    return sorted(allowed, key=lambda cpu: cpu not in cores.values())[:count]


@contextlib.contextmanager
def confined_to_cores(count: int) -> Iterator[None]:
    """Processes started inside the block all get the same `count` cores, and no others."""
    original = os.sched_getaffinity(0)
    os.sched_setaffinity(0, choose_cpus(count))
    try:
        yield
    finally:
        os.sched_setaffinity(0, original)


def measure_peak(threads: int) -> Peak | None:
    """None without the program that `./dev bench` builds and names in RELITE_FMA_PEAK."""
    program = os.environ.get("RELITE_FMA_PEAK")
    if not program:
        return None
    with confined_to_cores(threads):
        isa, gflops = subprocess.check_output([program, str(threads)], text=True).split()
    return Peak(isa, float(gflops))
