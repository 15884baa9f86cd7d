"""Measurements, and their tables in Markdown."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_mb: float | None = None

    def __str__(self) -> str:
        unit, name = next(
            (entry for entry in [(1.0, "s"), (1e-3, "ms")] if self.seconds >= 0.9995 * entry[0]), (1e-6, "µs")
        )
        duration = f"{format_number(self.seconds / unit)} {name}"
        return duration if self.peak_mb is None else f"{duration}, {self.peak_mb:,.0f} MB"


@dataclass(frozen=True)
class Row:
    """One job compared with one peer or baseline."""

    job: str
    measurement: Measurement
    peer: str = ""
    peer_measurement: Measurement | None = None
    target: float | None = None
    limit: Measurement | None = None
    """The hardware lower bound: the time of the job's I/O, memory traffic or arithmetic alone."""
    input: str = ""
    """Rows with an input name are pivoted into one column per input."""

    def format_ratio(self) -> str:
        """Returns the peer's time divided by gambol's."""
        if self.peer_measurement is None:
            return ""
        return format_number(self.peer_measurement.seconds / self.measurement.seconds) + (
            " MISSED" if self.is_below_target() else ""
        )

    def is_below_target(self) -> bool:
        return bool(
            self.peer_measurement
            and self.target
            and self.peer_measurement.seconds < self.target * self.measurement.seconds
        )

    def format_limit_ratio(self) -> str:
        """Returns gambol's time divided by the hardware lower bound."""
        return "" if self.limit is None else format_number(self.measurement.seconds / self.limit.seconds)

    def format_cells(self) -> list[str]:
        target = "" if self.peer_measurement is None or self.target is None else f"{self.target:,g}"
        return [
            self.job,
            str(self.measurement),
            self.peer,
            str(self.peer_measurement or ""),
            self.format_ratio(),
            target,
            self.format_limit_ratio(),
        ]


def format_number(value: float) -> str:
    """Formats `value` with two significant digits below 10, and as an integer above."""
    return f"{value:.2g}" if value < 0.995 else f"{value:.1f}" if value < 9.95 else f"{value:,.0f}"


def format_markdown_table(header: list[str], lines: list[list[str]]) -> str:
    """Formats a Markdown table, omitting empty columns and rows."""
    lines = [line for line in lines if any(line[1:])]
    non_empty_columns = [column for column in range(len(header)) if any(line[column] for line in lines)]
    table_lines = [header, ["---"] * len(header), *lines]
    return (
        "".join("| " + " | ".join(line[column] for column in non_empty_columns) + " |\n" for line in table_lines)
        if lines
        else ""
    )


def format_tables(rows: list[Row]) -> str:
    unpivoted_rows = [row.format_cells() for row in rows if not row.input]
    parts = [
        format_markdown_table(
            ["Job", "gambol", "Beside", "Its figures", "Ratio", "Target", "Over the limit"], unpivoted_rows
        )
    ]
    grid = {(row.job, row.input): row for row in rows if row.input}
    jobs, inputs = (list(dict.fromkeys(key[part] for key in grid)) for part in (0, 1))
    peers = {row.job: row.peer for row in grid.values() if row.peer_measurement}

    def format_job_cells(job: str, format_cell: Callable[[Row], str]) -> list[str]:
        return [format_cell(grid[job, name]) if (job, name) in grid else "" for name in inputs]

    parts += [
        format_markdown_table(
            ["gambol", *inputs], [[job, *format_job_cells(job, lambda row: str(row.measurement))] for job in jobs]
        ),
        format_markdown_table(
            ["Ratio", "Beside", *inputs],
            [[job, peers.get(job, ""), *format_job_cells(job, Row.format_ratio)] for job in jobs],
        ),
        format_markdown_table(
            ["Over the limit", *inputs], [[job, *format_job_cells(job, Row.format_limit_ratio)] for job in jobs]
        ),
    ]
    return "\n".join(filter(None, parts))
