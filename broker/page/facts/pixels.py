"""Requests for rendered pixels, used where styles do not determine the result."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from broker.page.color import Rgba
from broker.page.facts.driver import TaskDriver, catch_indeterminate
from broker.page.facts.request import FactRequest, FactTask, IndeterminateError, Phase

ResultT = TypeVar("ResultT")


class PixelSample(NamedTuple):
    """A sample of about one character's width of a line, taken at the pixel that the text changes most."""

    painted: Rgba
    background: Rgba
    """The same pixel with the text hidden. Equal to `painted` where the text has no effect."""
    solid: Rgba
    """The same pixel fully covered by the text color, without anti-aliasing. Requires `solid=True`."""
    is_struck_through: bool
    """Whether a thin stroke crosses the middle of the line at this sample."""
    adjacent: Rgba
    """The color next to the glyph, such as its shadow. Requires `solid=True`."""
    matches_background: bool
    """Whether the text is uncovered but has exactly its background color. Requires `solid=True`."""


LineSamples = list[PixelSample] | None
"""Equal-width samples from left to right, or None for a line that cannot be scrolled into view."""


@dataclass(frozen=True)
class TextPixels(FactRequest[list[list[LineSamples]]]):
    """Pixel samples for each of `runs`, then for each of `nodes`, taken after scrolling it into view."""

    kind = "ink"
    phase = Phase.SCROLLS
    runs: tuple[int, ...] = ()
    nodes: tuple[int, ...] = ()
    solid: bool = False
    enough: float | None = None
    """If all anti-aliased text in a viewport has this contrast, `solid` copies `painted`, which saves a screenshot."""

    def parse_answer(self, answer: Any) -> list[list[LineSamples]]:
        return [[line and [parse_pixel_sample(*sample) for sample in line] for line in lines] for lines in answer]


def batch_pixel_requests(tasks: Iterable[FactTask[ResultT]]) -> FactTask[list[ResultT]]:
    """Run `tasks` for one timeline step, merging their `TextPixels` requests so that each viewport is captured once."""
    drivers = [TaskDriver(task) for task in tasks]
    while True:
        blocked: dict[TaskDriver[ResultT], TextPixels] = {}
        for driver in drivers:
            while (request := driver.pending_request) is not None:
                if isinstance(request, TextPixels) and not request.solid:
                    blocked[driver] = request
                    break
                driver.resume((yield from catch_indeterminate(iter(request))))
        if not blocked:
            return [driver.get_result() for driver in drivers]
        facts = yield from catch_indeterminate(_fetch_merged_pixels(list(blocked.values())))
        for index, driver in enumerate(blocked):
            driver.resume(facts if isinstance(facts, IndeterminateError) else facts[index])


def _fetch_merged_pixels(requests: list[TextPixels]) -> FactTask[list[list[list[LineSamples]]]]:
    runs = tuple(dict.fromkeys(run for request in requests for run in request.runs))
    nodes = tuple(dict.fromkeys(node for request in requests for node in request.nodes))
    pixels = yield from TextPixels(runs, nodes, at=requests[0].at)
    pixels_by_run, pixels_by_node = (
        dict(zip(runs, pixels, strict=False)),
        dict(zip(nodes, pixels[len(runs) :], strict=True)),
    )
    return [
        [*map(pixels_by_run.__getitem__, request.runs), *map(pixels_by_node.__getitem__, request.nodes)]
        for request in requests
    ]


def parse_pixel_sample(
    painted: int, background: int, solid: int, is_struck_through: int, adjacent: int, matches_background: int
) -> PixelSample:
    return PixelSample(
        _unpack_color(painted),
        _unpack_color(background),
        _unpack_color(solid),
        bool(is_struck_through),
        _unpack_color(adjacent),
        bool(matches_background),
    )


def _unpack_color(packed: int) -> Rgba:
    return Rgba(packed >> 16, packed >> 8 & 255, packed & 255, 1)
