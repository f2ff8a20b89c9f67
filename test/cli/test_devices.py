import json
import os
import re
from pathlib import Path

import pytest
import relite

NO_PLUGIN = {"RELITE_CUDA_PLUGIN": "./absent.so"}


def listed(cli, environment, **options):
    return json.loads(cli.succeeds("devices", "--json", environment=environment, **options))


def test_describes_the_cpu(cli):
    one_cpu = {min(os.sched_getaffinity(0))}
    cpu = listed(cli, NO_PLUGIN, preexec_fn=lambda: os.sched_setaffinity(0, one_cpu))["cpu"]
    known = Path("/proc/cpuinfo").read_text()
    assert cpu["description"] == "AArch64" or f": {cpu['description']}\n" in known
    assert ("avx2" in cpu["instruction_sets"]) == (" avx2 " in known)
    assert (cpu["isa"], cpu["threads"]) == (relite.isa(), 1) and cpu["memory_limit"] > 0


def test_shows_a_cap_on_the_instruction_set(cli):
    sets = listed(cli, NO_PLUGIN)["cpu"]["instruction_sets"]
    text = cli.succeeds("devices", environment={**NO_PLUGIN, "RELITE_ISA": "baseline"})
    assert re.search(f"Instruction sets +{', '.join(sets)}\n +In use +baseline", text)
    assert ("capped by RELITE_ISA" in text) == (len(sets) > 1)


def test_says_that_the_plugin_is_missing(cli):
    assert re.search(
        "cuda: unavailable: .*absent.so", cli.succeeds("devices", environment=NO_PLUGIN)
    )


def test_lists_gpus(cli, cuda):
    environment = {"RELITE_EMULATOR_DEVICES": "2"}
    report = listed(cli, environment)
    assert [gpu["device"] for gpu in report["gpus"]] == ["cuda:0", "cuda:1"]
    assert report["cuda_error"] is None
    text = cli.succeeds("devices", environment=environment)
    assert re.search(r"\ncuda:1: .*\(sm_\d+\), driver \d", text)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [("DRIVER", "0", "driver"), ("DRIVER", "12040", r"12\.4"), ("DEVICES", "0", "no .*device")],
)
def test_says_why_cuda_is_unavailable(cli, cuda, variable, value, cause):
    report = listed(cli, {f"RELITE_EMULATOR_{variable}": value})
    assert report["gpus"] == [] and re.search(cause, report["cuda_error"])


def test_says_why_one_gpu_cannot_run(cli, cuda):
    gpu = listed(cli, {"RELITE_EMULATOR_CAPABILITY": "35"})["gpus"][0]
    assert "too old" in gpu["error"] and "description" not in gpu
