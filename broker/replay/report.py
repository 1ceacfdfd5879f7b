"""Replay metrics formatted for the terminal, as Markdown and as a single HTML page."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from broker.core.files import write_atomically
from broker.core.text import format_count
from broker.replay.metrics import ReplayMetrics, ReplySizes, build_policy_rows, compute_reduction, format_table

TITLE = "Same decision, less to read"
CAVEAT = "Bytes are not tokens, prices or review time. The bundled policies are scripts, and the scenarios are our own."
_OUTCOMES_NOTE = (
    "Untouched and repaired runs end ready. A claim is a policy saying done without a ready verdict. Claims and "
    "verdicts are false if the scenario's own checks find the page faulty. The change is the number of bytes "
    "between a repaired page and the approved design."
)
_MARKDOWN_ESCAPES = str.maketrans({"\n": " "} | {sign: f"\\{sign}" for sign in "\\|<>[]*_`&"})


class ReportSection(NamedTuple):
    title: str
    note: str
    rows: list[list[object]]


def format_summary_lines(metrics: ReplayMetrics) -> list[str]:
    gzip_sizes, mismatches = metrics["gzip"], metrics["views_disagree"]
    lines = [
        f"{format_count(metrics['scenarios'], 'scenario')}, {metrics['calls']:,} calls, "
        f"{metrics['evaluations']:,} of them evaluations.",
        f"Full replies take {metrics['full_bytes']:,} bytes and compact ones {metrics['compact_bytes']:,}: "
        f"{metrics['reduction']}% less, and {metrics['compact_mean']:,} bytes a call.",
        f"The verdict tools alone (evaluate, status, receipt): {metrics['verdicts']['reduction']}% less.",
        f"With each reply gzipped: {gzip_sizes['full_bytes']:,} and {gzip_sizes['compact_bytes']:,} bytes, "
        f"{compute_reduction(gzip_sizes['full_bytes'], gzip_sizes['compact_bytes'])}% less.",
    ]
    if mismatches:
        lines.append(f"The two views DISAGREE in {format_count(len(mismatches), 'run')}.")
    elif metrics["policies"]:
        lines.append("Both views make the same calls and patches, and end alike.")
    return lines


def build_sections(metrics: ReplayMetrics) -> list[ReportSection]:
    expected_outcomes = ", ".join(f"{count} {name}" for name, count in metrics["stated_ends"].items())
    outcomes_section = ReportSection(
        "Ends", f"The scenarios state: {expected_outcomes}. {_OUTCOMES_NOTE}", build_policy_rows(metrics["policies"])
    )
    return [
        _build_size_section("tool", {**metrics["by_tool"], "all": metrics}),
        *([outcomes_section, _build_size_section("policy", metrics["by_policy"])] if metrics["policies"] else []),
        _build_size_section("scenario", metrics["by_scenario"]),
    ]


def format_terminal_report(metrics: ReplayMetrics) -> str:
    tables = [format_table(section.rows) for section in build_sections(metrics)[:-1]]
    return "\n\n".join(["\n".join(format_summary_lines(metrics)), *tables, CAVEAT])


def format_markdown_report(metrics: ReplayMetrics) -> str:
    parts = [
        f"# {TITLE}",
        "Written by `broker report`.",
        "\n".join(f"- {line}" for line in format_summary_lines(metrics)),
        CAVEAT,
    ]
    for title, note, rows in build_sections(metrics):
        escaped_rows: list[list[object]] = [[str(cell).translate(_MARKDOWN_ESCAPES) for cell in row] for row in rows]
        parts += [f"## {title}", note, format_table(escaped_rows, "pipe")]
    return "\n\n".join(filter(None, parts)) + "\n"


def render_html_report(metrics: ReplayMetrics) -> str:
    from broker.core.templates import render_template

    values = {"figures": metrics, "summary": format_summary_lines(metrics), "sections": build_sections(metrics)}
    return render_template("broker.replay", "report.html.jinja", title=TITLE, caveat=CAVEAT, **values)


def write_reports(output_directory: Path, metrics: ReplayMetrics) -> None:
    output_directory.mkdir(parents=True, exist_ok=True)
    for path, text in _render_reports(output_directory, metrics).items():
        write_atomically(path, text.encode())


def find_outdated_reports(output_directory: Path, metrics: ReplayMetrics) -> list[Path]:
    reports = _render_reports(output_directory, metrics).items()
    return [path for path, text in reports if not path.exists() or path.read_text(encoding="utf-8-sig") != text]


def _render_reports(output_directory: Path, metrics: ReplayMetrics) -> dict[Path, str]:
    return {
        output_directory / "compression.md": format_markdown_report(metrics),
        output_directory / "compression.html": render_html_report(metrics),
    }


def _build_size_section(kind: str, groups: Mapping[str, ReplySizes]) -> ReportSection:
    header: list[object] = [kind, "calls", "full", "compact", "less", "median", "worst", "full median", "full worst"]
    rows: list[list[object]] = [
        [
            name,
            *(f"{size:,}" for size in (sizes["calls"], sizes["full_bytes"], sizes["compact_bytes"])),
            f"{sizes['reduction']}%",
            *(f"{size:,}" for size in (sizes["compact_median"], sizes["compact_worst"])),
            *(f"{size:,}" for size in (sizes["full_median"], sizes["full_worst"])),
        ]
        for name, sizes in groups.items()
    ]
    return ReportSection(f"Bytes by {kind}", "", [header, *rows])
