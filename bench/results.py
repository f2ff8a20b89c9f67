"""What a run measured, and the ratios that follow from it."""

from __future__ import annotations

import dataclasses
from typing import Any

from bench.check import Check
from bench.contenders import MEGENGINE, RELITE
from bench.machine import Peak
from bench.timing import Timing


@dataclasses.dataclass(frozen=True)
class Row:
    """One model at one batch size and thread count. A ratio is None when a side was not timed."""

    model: str
    batch: int
    threads: int
    flops: int
    timings: list[Timing]

    @property
    def relite_ms(self) -> float | None:
        """The slower format, so that every ratio holds for both."""
        return max((t.ms for t in self.timings if t.runtime == RELITE), default=None)

    @property
    def speedup_over_fastest_peer(self) -> float | None:
        return self._speedup_over([t for t in self.timings if t.runtime != RELITE])

    @property
    def speedup_over_megengine(self) -> float | None:
        return self._speedup_over([t for t in self.timings if t.runtime == MEGENGINE])

    def share_of_peak(self, peak: Peak | None) -> float | None:
        if peak is None or self.relite_ms is None:
            return None
        return self.flops / (self.relite_ms * 1e-3) / (peak.gflops * 1e9)

    def _speedup_over(self, peers: list[Timing]) -> float | None:
        if not peers or self.relite_ms is None:
            return None
        return min(peer.ms for peer in peers) / self.relite_ms


@dataclasses.dataclass
class Results:
    cpu: str
    checks: list[Check] = dataclasses.field(default_factory=list)
    rows: list[Row] = dataclasses.field(default_factory=list)
    peaks: dict[int, Peak] = dataclasses.field(default_factory=dict)  # By thread count.

    def record_peak(self, threads: int, peak: Peak | None) -> None:
        """Keeps the highest measurement, since a disturbance can only lower one."""
        if peak is not None:
            self.peaks[threads] = max(peak, self.peaks.get(threads, peak), key=lambda p: p.gflops)

    def to_json(self) -> dict[str, Any]:
        document = dataclasses.asdict(self)
        for row, entry in zip(self.rows, document["rows"], strict=True):
            entry["speedup_over_fastest_peer"] = row.speedup_over_fastest_peer
            entry["speedup_over_megengine"] = row.speedup_over_megengine
            entry["share_of_peak"] = row.share_of_peak(self.peaks.get(row.threads))
            for timing, timing_entry in zip(row.timings, entry["timings"], strict=True):
                timing_entry["ms"] = timing.ms
        return document
