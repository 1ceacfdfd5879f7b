"""Style changes that are applied temporarily in the browser and never written to a file."""

import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from broker.page.facts.driver import TaskDriver
from broker.page.facts.request import FactRequest, FactTask
from broker.page.facts.timeline import LoadHistory

ResultT = TypeVar("ResultT")
_BRACES = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[{}]""", re.DOTALL)


class Splice(NamedTuple):
    start: int
    end: int
    replacement: str


class StyleChange(NamedTuple):
    """An edit at one CSS declaration."""

    sheet: str
    start: int
    end: int
    action: Literal["replace", "remove", "add", "add_rule", "restyle", "unset"]
    """For `restyle`, `sheet` is a class attribute value, and elements with that value get the declaration. For `unset`,
    `sheet` is a selector, and matching elements lose the attribute named by `css`.
    """
    css: str = ""

    def build_splice(self, text: str) -> Splice:
        """Return the splice that applies this change to `text`, formatted like the adjacent declarations."""
        start, end = self.start, self.end
        line_prefix = text[text.rfind("\n", 0, start) + 1 : start]
        separator = f"\n{line_prefix}" if not line_prefix.strip() and start else " "
        css = self.css
        if not re.match(r"[^:]*:\s", text[start:end]):
            css, separator = re.sub(r"(?<=[:;{]) | (?=[{}])", "", css), separator.strip(" ") and separator
        if self.action == "replace":
            return Splice(start, end, css)
        if self.action == "add":
            return Splice(end, end, f";{separator}{css}")
        if self.action == "remove":
            if separator.startswith("\n") and text.startswith(";\n", end):
                return Splice(start - len(separator), end + 1, "")
            return Splice(start, len(text) - len(text[end:].lstrip().removeprefix(";").lstrip(" ")), "")
        depth = 1
        for brace in _BRACES.finditer(text, end):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                line = text[text.rfind("\n", 0, brace.start()) + 1 : brace.end()]
                indent = line[: len(line) - len(line.lstrip())]
                ends_line = text.startswith("\n", brace.end())
                return Splice(brace.end(), brace.end(), f"\n{indent}{css}" if ends_line else css)
        return Splice(len(text), len(text), f"}}{css}")


def apply_splices(text: str, splices: list[Splice]) -> str:
    for start, end, replacement in sorted(splices, reverse=True):
        text = text[:start] + replacement + text[end:]
    return text


@dataclass(frozen=True)
class StyleTrial(FactRequest[Any]):
    """Evaluate the request `need` with `changes` applied. The changes persist until the next trial."""

    kind = "trial"
    changes: tuple[StyleChange, ...]
    need: FactRequest[Any]

    def __post_init__(self) -> None:
        object.__setattr__(self, "phase", self.need.phase)

    @property
    def scroll_position(self) -> tuple[int, ...]:
        return self.need.scroll_position

    def parse_answer(self, answer: Any) -> Any:
        return self.need.parse_answer(answer)

    @property
    def arguments(self) -> dict[str, Any]:
        return {"changes": [list(change) for change in self.changes], "need": self.need.key}


def run_with_style_changes(changes: tuple[StyleChange, ...], task: FactTask[ResultT]) -> FactTask[ResultT]:
    """Run `task` with `changes` applied to the settled page. Earlier timeline steps and the load history are
    unaffected.
    """

    def wrap_request(request: FactRequest[Any]) -> FactTask[Any]:
        return (
            yield request
            if request.at is not None or isinstance(request, LoadHistory)
            else StyleTrial(changes, request)
        )

    return TaskDriver(task).run(wrap_request)
