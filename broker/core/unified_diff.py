"""Unified diffs that `patch` and `git apply` accept."""

import re
from difflib import SequenceMatcher

from rapidfuzz.distance import Levenshtein

_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NO_NEWLINE_MARKER = "\n\\ No newline at end of file\n"


def format_unified_diff(path: str, before: str, after: str) -> str:
    old_lines, new_lines = _LINE.findall(before), _LINE.findall(after)
    # difflib only groups the opcodes: its own matching is quadratic in the line count.
    matcher = SequenceMatcher[str]()
    matcher.opcodes = Levenshtein.opcodes(old_lines, new_lines, score_hint=64).as_list()  # type: ignore[attr-defined]
    output = [f"--- {path}\n", f"+++ {path}\n"]
    for hunk in matcher.get_grouped_opcodes():
        output.append(f"@@ -{_format_range(hunk[0][1], hunk[-1][2])} +{_format_range(hunk[0][3], hunk[-1][4])} @@\n")
        for tag, old_start, old_end, new_start, new_end in hunk:
            output += [(" " if tag == "equal" else "-") + line for line in old_lines[old_start:old_end]]
            output += [] if tag == "equal" else ["+" + line for line in new_lines[new_start:new_end]]
    return "".join(line if line.endswith("\n") else line + _NO_NEWLINE_MARKER for line in output)


def _format_range(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"
