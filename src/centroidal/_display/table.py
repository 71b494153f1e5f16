"""A titled table, as plain text or HTML, and the formatting of what goes in it."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

LONGEST_NAME = 32


@dataclass
class Table:
    title: str
    facts: list[str]
    header: list[str]
    rows: list[list[str]]
    footnote: str = ""
    marked: int | None = None  # the row to draw the eye to
    prose: int | None = None  # the column that is aligned left

    def text(self) -> str:
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        styles = [f"{'<' if j == self.prose else '>'}{width}" for j, width in enumerate(widths)]
        header, *rows = ("  ".join(map(format, row, styles)).rstrip() for row in (self.header, *self.rows))
        if self.marked is not None:
            rows[self.marked] += "  <- best"
        return "\n".join([self.title, *self.facts, "", header, *rows, self.footnote]).rstrip()

    def html(self) -> str:
        def line(cells: list[str], tag: str, style: str = "") -> str:
            sides = ("left" if j == self.prose else "right" for j in range(len(cells)))
            inner = "".join(
                f'<{tag} style="text-align:{side}{style}">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{inner}</tr>"

        marked = ";font-weight:bold;background:rgba(255,170,0,.25)"
        body = "".join(line(row, "td", marked * (i == self.marked)) for i, row in enumerate(self.rows))
        above = "<br>".join([f"<strong>{html.escape(self.title)}</strong>", *map(html.escape, self.facts)])
        below = f"<p><small>{html.escape(self.footnote)}</small></p>" if self.footnote else ""
        # The classes stop notebooks from reading the dollar signs in a name as mathematics.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{above}</p>'
            f"<table><thead>{line(self.header, 'th')}</thead><tbody>{body}</tbody></table>{below}</div>"
        )


def column_name(names: Sequence[Any] | None, index: int) -> str:
    """On one line and of bounded length. Long names keep both ends, which is where they tend to differ."""
    if names is None:
        return f"x{index}"
    name = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(names[index]))
    half = LONGEST_NAME // 2 - 1
    return name if len(name) <= LONGEST_NAME else f"{name[:half]}...{name[1 - half :]}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    return "-" if math.isnan(share) else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def fixed(value: float, decimals: int) -> str:
    return "-" if math.isnan(value) else f"{value:z,.{decimals}f}" if abs(value) < 1e9 else f"{value:.2e}"


def numbers(values: Any, digits: int = 4) -> list[str]:
    """A column with its points aligned, and with enough digits to tell apart values far from zero."""
    column = np.asarray(values, np.float64)
    finite = column[np.isfinite(column)]
    largest = float(abs(finite).max(initial=0)) or 1.0
    spread = float(np.ptp(finite)) if len(finite) else 0.0
    if spread > 1e-12 * largest:
        digits = max(digits, 3 + int(math.log10(largest / spread)))
    decimals = max(0, digits - 1 - math.floor(math.log10(largest)))
    style = f"z,.{decimals}f" if 1e-3 <= largest < 10.0 ** max(9, digits) else f".{digits - 1}e"
    return ["-" if math.isnan(value) else format(value, style) for value in column]


def magnitudes(values: Any, digits: int = 4) -> list[str]:
    """A column whose small values matter as much as its large ones."""
    sizes = np.asarray(values, np.float64)
    if len(sizes) and 0 < sizes.min() > sizes.max() / 1000 and sizes.max() < 1e9:
        return numbers(
            sizes, digits + math.floor(math.log10(sizes.max())) - math.floor(math.log10(sizes.min()))
        )
    return [numbers([value], digits)[0] if value else "0" for value in sizes]
