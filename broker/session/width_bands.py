"""Choose the widths to probe in a range, and turn the results at those widths into bands."""

import math
from collections.abc import Iterable, Mapping
from itertools import groupby, pairwise

from broker.core.text import generalize_lengths
from broker.core.verdict.results import FindingRecord, Result

MAX_PROBE_GAP_PX = 140
_MAX_NAMED_BAND_COUNT = 2
_OUTCOMES_BY_SEVERITY = ("fail", "unknown", "pass", "inapplicable")


def list_initial_widths(first_width: int, last_width: int, breakpoints: Iterable[float]) -> list[int]:
    """Return the ends, both sides of each breakpoint, and enough widths between them to leave no wide gap."""
    widths = {first_width, last_width}
    for width in breakpoints:
        # Whether the breakpoint's own width belongs to the narrow or the wide side depends on the query.
        widths |= {math.ceil(width) - 1, math.ceil(width), math.floor(width), math.floor(width) + 1}
    widths = {width for width in widths if first_width <= width <= last_width}
    for low, high in pairwise(sorted(widths)):
        part_count = math.ceil((high - low) / MAX_PROBE_GAP_PX)
        widths |= {low + (high - low) * index // part_count for index in range(1, part_count)}
    return sorted(widths)


def list_midpoints(states_by_width: Mapping[int, object]) -> list[int]:
    """Return a width between each two neighbours whose states differ, until they are one pixel apart."""
    return [
        (low + high) // 2
        for low, high in pairwise(sorted(states_by_width))
        if high - low > 1 and states_by_width[low] != states_by_width[high]
    ]


def get_cause_key(finding: FindingRecord) -> str:
    return generalize_lengths(finding["cause"])


def get_cause_keys(result: Result) -> frozenset[str]:
    return frozenset(map(get_cause_key, result.get("findings", ())))


def merge_width_results(results_by_width: Mapping[int, Result], is_continuous: bool) -> Result:
    """Return the worst result, with each cause once and its `widths`.

    With `is_continuous`, a cause at two neighbouring widths also holds between them.
    """
    widths = sorted(results_by_width)
    worst_width = min(widths, key=lambda width: _OUTCOMES_BY_SEVERITY.index(results_by_width[width]["outcome"]))
    result = results_by_width[worst_width].copy()
    if result["outcome"] == "unknown" and worst_width != widths[0]:
        result["why"] = f"{result.get('why', '')} at {worst_width} px".strip()
        result["measured"] = result.get("measured", {}) | {"width": worst_width}
    findings_by_key: dict[str, dict[int, FindingRecord]] = {}
    for width in widths:
        for finding in results_by_width[width].get("findings", ()):
            findings_by_key.setdefault(get_cause_key(finding), {}).setdefault(width, finding)
    findings = []
    for key, findings_by_width in findings_by_key.items():
        runs = [list(run) for is_shown, run in groupby(widths, findings_by_width.__contains__) if is_shown]
        bands = (
            [[run[0], run[-1]] for run in runs] if is_continuous else [[width, width] for width in findings_by_width]
        )
        first = next(iter(findings_by_width.values()))
        is_at_both_ends = not is_continuous and len(bands) == len(widths)
        why = first["why"] if is_at_both_ends else f"{first['why']} at {format_bands(bands)}"
        findings.append(first | {"why": why, "cause": key, "widths": bands})
    if findings:
        result["findings"] = findings
    return result


def format_bands(bands: list[list[int]]) -> str:
    names = [str(low) if low == high else f"{low}–{high}" for low, high in bands]
    if len(names) > _MAX_NAMED_BAND_COUNT:
        return f"{', '.join(names[:_MAX_NAMED_BAND_COUNT])} px and {len(names) - _MAX_NAMED_BAND_COUNT} more"
    return f"{' and '.join(names)} px"
