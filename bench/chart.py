"""Draws Relite's speed over the fastest peer's as an SVG bar chart."""

from __future__ import annotations

import math
from collections.abc import Sequence
from xml.etree import ElementTree

from bench.aims import mean_ratio
from bench.results import Row

_WIDTH, _LEFT, _PLOT_WIDTH, _TOP = 720, 130, 540, 72
_BAR, _GAP = 13, 12
_TICK = 0.5
# Middle tones, since the page behind the chart may be white or nearly black.
_INK = "#767d86"
_COLORS = ("#2f81f7", "#d9730d", "#2da44e", "#a371f7")


def draw_chart(rows: Sequence[Row], hardware: str) -> str:
    thread_counts = sorted({row.threads for row in rows})
    groups = {row.model: [each for each in rows if each.model == row.model] for row in rows}
    groups["Geometric mean"] = list(rows)
    ticks = math.ceil(max(1, *(row.ratio() or 0 for row in rows)) / _TICK)
    scale = _PLOT_WIDTH / (ticks * _TICK)
    pitch = _BAR * len(thread_counts) + _GAP
    bottom = _TOP + pitch * len(groups)

    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", fill=_INK)
    svg.attrib |= {"width": str(_WIDTH), "height": str(bottom + 26), "font-size": "12"}
    svg.attrib |= {"viewBox": f"0 0 {_WIDTH} {bottom + 26}", "font-family": "sans-serif"}

    def add(tag: str, text: str | None = None, **attributes: float | str) -> None:
        element = ElementTree.SubElement(svg, tag)
        element.text = text
        for name, value in attributes.items():
            element.set(name.replace("_", "-"), value if isinstance(value, str) else f"{value:g}")

    title = "Relite's speed over the fastest peer's, f32 at batch 1"
    add("title", title)
    add("text", title, x=_LEFT, y=18, font_size=15, font_weight="bold")
    add("text", hardware, x=_LEFT, y=36)
    for tick in range(ticks + 1):
        x = _LEFT + tick * _TICK * scale
        opacity = 1 if tick * _TICK == 1 else 0.25
        add("line", x1=x, x2=x, y1=_TOP - 6, y2=bottom, stroke=_INK, opacity=opacity)
        add("text", f"{tick * _TICK:g}x", x=x, y=bottom + 16, text_anchor="middle")
    for place, model in enumerate(groups):
        middle = _TOP + place * pitch + (pitch - _GAP) / 2
        add("text", model, x=_LEFT - 8, y=middle + 4, text_anchor="end")
    for index, threads in enumerate(thread_counts):
        color, key = _COLORS[index % len(_COLORS)], _LEFT + 100 * index
        add("circle", cx=key + 5, cy=52, r=5, fill=color)
        add("text", f"{threads} thread{'s' * (threads > 1)}", x=key + 15, y=56)
        for place, group in enumerate(groups.values()):
            if ratio := mean_ratio([row for row in group if row.threads == threads]):
                y = _TOP + place * pitch + index * _BAR
                add("rect", x=_LEFT, y=y, width=ratio * scale, height=_BAR - 1, fill=color)
                add("text", f"{ratio:.2f}", x=_LEFT + ratio * scale + 4, y=y + 10, font_size=11)
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"
