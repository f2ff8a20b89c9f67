"""The CPU: its name, its cores and its measured arithmetic peak."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import platform
import subprocess
import sys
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


def hardware() -> str:
    virtual = " hypervisor" in Path("/proc/cpuinfo").read_text()
    return f"{cpu_name()}, {os.cpu_count()} {'virtual ' * virtual}CPUs"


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


def program(name: str) -> Path:
    """A target of bench/BUILD.bazel."""
    folder = os.environ.get("RELITE_BENCH_PROGRAMS")
    if not folder or not (Path(folder) / name).exists():
        raise BenchError(f"{name} is not built; start the benchmark with ./dev bench")
    return Path(folder) / name


def measure_peak(threads: int) -> Peak:
    with confined_to_cores(threads):
        output = subprocess.check_output([program("fma_peak"), str(threads)], text=True)
    isa, gflops = output.split()
    return Peak(isa, float(gflops))


@functools.cache
def avx512_mask() -> Path | None:
    """The library that hides AVX-512 from a process, or None where the system cannot do that."""
    library = program("libhide_avx512.so")
    trial = "import ctypes, sys; sys.exit(ctypes.CDLL(sys.argv[1]).HideAvx512())"
    result = subprocess.run([sys.executable, "-c", trial, library], check=False)
    return library if result.returncode == 0 else None
