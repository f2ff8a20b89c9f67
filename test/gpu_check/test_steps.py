import sys
import time

import pytest

from gpu_check import summary
from gpu_check.steps import Outcome, Step, execute

CHECKS = """
import numpy as np
from gpu_check.findings import check
for name, value in [("near", 1 + 1e-5), ("far", 1.01), ("nan", np.nan), ("last", 1.0)]:
    with check(name) as result:
        result.close(np.array([value]), np.ones(1))
"""


@pytest.fixture
def run(tmp_path, pytestconfig):
    def run_script(script, limit=60, seconds_left=60, **options):
        environment = {"PYTHONPATH": str(pytestconfig.rootpath)}
        step = Step("a step", [sys.executable, "-c", script], limit, environment, **options)
        return execute(step, time.monotonic() + seconds_left, tmp_path)

    return run_script


def test_checks_carry_on_past_failures(run):
    outcome = run(CHECKS)
    assert [found["check"] for found in outcome.findings] == ["near", "far", "nan", "last"]
    assert [failure.partition(":")[0] for failure in outcome.failures] == ["far", "nan"]


@pytest.mark.parametrize(
    ("output", "status", "failures"),
    [
        ("[  PASSED  ] 2 tests.", 0, []),
        ("[  PASSED  ] 0 tests.", 0, ["it checked nothing"]),
        ("[  FAILED  ] A.b (1 ms)\n[  FAILED  ] 1 test, below:\n[  FAILED  ] A.b", 1, ["A.b"]),
        ("[  PASSED  ] 2 tests.\n== 3 errors", 86, ["ended with status 86: == 3 errors"]),
        ("running without a CUDA Graph\n[  PASSED  ] 1 test.", 0, ["running without a CUDA Graph"]),
    ],
)
def test_a_program_is_judged_by_its_output_and_status(run, output, status, failures):
    assert run(f"print({output!r}); exit({status})").failures == failures


def test_a_crash_is_a_failure(run):
    assert "signal 9" in run("import os; os.kill(os.getpid(), 9)").failures[0]


def test_a_step_ends_at_its_limit_or_the_deadline(run):
    for options in [{"limit": 0.1}, {"seconds_left": 0.1}]:
        outcome = run("import time; time.sleep(60)", **options)
        assert outcome.seconds < 10 and "limit" in outcome.failures[0]
    assert "no time" in run("", seconds_left=0).failures[0]


def test_a_refusal_is_a_skip(run):
    assert run("exit('refused')", skip_pattern="refused").status == "skipped"
    assert run("exit('broken')", skip_pattern="refused").status == "FAILED"


def test_the_verdict_needs_both_times_and_relite_no_slower():
    def status(times):
        found = [{"model": "m", "precision": "f32", "contender": k, "ms": v} for k, v in times]
        return summary.verdict(
            summary.collect_times([Outcome("", findings=found)]), "m", "f32"
        ).status

    assert status([("Relite", 3), ("Relite tuned", 2), ("PyTorch graphs", 2)]) == "passed"
    assert status([("Relite", 3), ("PyTorch eager", 9), ("PyTorch graphs", 2)]) == "FAILED"
    assert status([("Relite", 1), ("PyTorch eager", 9)]) == "FAILED"


def test_an_algorithm_that_ran_in_no_program_is_a_failure():
    def program(**ran):
        found = [{"algorithm": name, "ran": value} for name, value in ran.items()]
        return Outcome("algorithms", findings=found)

    programs = [program(a=True, b=False, c=False), program(a=False, b=True, c=False)]
    assert summary.coverage(programs).failures == ["no case ran c"]
    assert not summary.coverage([program(a=True)]).failures
    assert summary.coverage([]).failures
