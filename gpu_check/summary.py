"""The timing table, and the verdicts on coverage and speed."""

from __future__ import annotations

from collections.abc import Iterable

from gpu_check.steps import Outcome

CONTENDERS = ("Relite", "Relite tuned", "PyTorch eager", "PyTorch graphs")
PRECISIONS = ("f32", "tf32")
# These must take no longer than PyTorch with CUDA Graphs.
JUDGED_MODELS = ("resnet50", "mobilenet_v2")

# Model and precision -> contender -> milliseconds.
Times = dict[tuple[str, str], dict[str, float]]


def collect_times(outcomes: Iterable[Outcome]) -> Times:
    times: Times = {}
    for outcome in outcomes:
        for found in outcome.findings:
            if "ms" in found:
                row = times.setdefault((found["model"], found["precision"]), {})
                row[found["contender"]] = found["ms"]
    return times


def table(times: Times) -> str:
    rows = [["ms per run, batch 1", *CONTENDERS]]
    for key, row in times.items():
        rows.append([" ".join(key), *(f"{row[x]:.3f}" if x in row else "-" for x in CONTENDERS)])
    return "\n".join(row[0].ljust(22) + "".join(x.rjust(16) for x in row[1:]) for row in rows)


def coverage(outcomes: Iterable[Outcome]) -> Outcome:
    """Every algorithm has to run in some test program, or nothing is known of it."""
    listed = [found for outcome in outcomes for found in outcome.findings if "algorithm" in found]
    unchecked = {x["algorithm"] for x in listed} - {x["algorithm"] for x in listed if x["ran"]}
    failures = [f"no case ran {name}" for name in sorted(unchecked)]
    return Outcome("every algorithm ran", failures=failures if listed else ["none was listed"])


def verdict(times: Times, model: str, precision: str) -> Outcome:
    """PyTorch chooses its convolutions by timing, so Relite may too."""
    outcome = Outcome(f"speed of {model} at {precision}")
    row = times.get((model, precision), {})
    ours = [row[name] for name in ("Relite", "Relite tuned") if name in row]
    if not ours or "PyTorch graphs" not in row:
        outcome.failures.append("it was not measured")
        return outcome
    ratio = min(ours) / row["PyTorch graphs"]
    outcome.findings.append({"time_over_pytorch_graphs": ratio})
    if ratio > 1:
        outcome.failures.append(f"{ratio:.3f} times as long as PyTorch with CUDA Graphs")
    return outcome
