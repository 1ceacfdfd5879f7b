"""Requests for the elements of a page's links, and for what the links lead to."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from broker.page.facts.request import FactRequest, Phase

Answer = TypeVar("Answer")


class LinkElement(NamedTuple):
    node_index: int
    url: str
    """As in `Link`."""
    has_target: bool
    """Whether this document has the element that the URL's fragment names."""


class LinkElementList(NamedTuple):
    elements: list[LinkElement]
    has_scripts: bool


@dataclass(frozen=True)
class LinkElements(FactRequest[LinkElementList]):
    """The elements of the `Links` that have the page's origin."""

    kind = "link_elements"

    def parse_answer(self, answer: Any) -> LinkElementList:
        return LinkElementList([LinkElement(*row) for row in answer["elements"]], answer["has_scripts"])


@dataclass(frozen=True)
class UrlRequest(FactRequest[dict[str, Answer]]):
    """A request with one answer for each URL. The pages of one evaluation share these answers."""

    uses_node_indexes = False
    urls: tuple[str, ...]


class LinkResponse(NamedTuple):
    status: int
    """Of the last response within the app. 0 if there is none."""
    error: str = ""
    is_html: bool = False
    has_scripts: bool = False
    text_digest: str = ""
    """Equal for documents with equal text, and empty for one without text."""
    headings: tuple[str, ...] = ()
    anchors: tuple[str, ...] = ()


@dataclass(frozen=True)
class LinkResponses(UrlRequest[LinkResponse]):
    """The server's responses to `urls`, requested with the page's cookies."""

    kind = "link_responses"

    def parse_answer(self, answer: Any) -> dict[str, LinkResponse]:
        return {url: LinkResponse(**fields) for url, fields in answer.items()}


class LinkDestination(NamedTuple):
    status: int
    """404 also if a router requested the URL, got that status and stayed in the document."""
    headings: list[str]
    anchors: list[str]
    is_blank: bool
    is_unmatched_route: bool
    """Whether the page's router logged that it has no such route."""


@dataclass(frozen=True)
class LinkDestinations(UrlRequest[LinkDestination | None]):
    """What the browser shows after a click on the link to each of `urls`, with writes withheld.

    The answer has the first URL, and as many others as one load can visit. None means that the page has no such link.
    """

    kind = "link_destinations"
    phase = Phase.INTERACTS

    def parse_answer(self, answer: Any) -> dict[str, LinkDestination | None]:
        return {url: fields and LinkDestination(**fields) for url, fields in answer.items()}
