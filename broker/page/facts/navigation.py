"""Requests for site navigation."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from broker.core.plan import Table
from broker.page.facts.request import FactRequest, Phase


class Link(NamedTuple):
    url: str
    """A path if it has the page's origin."""
    label: str = ""
    is_download: bool = False
    method: str = "get"
    """The method that a library such as Turbo or htmx sends the link with."""


class PageLinks(NamedTuple):
    url: str
    content_type: str
    has_password_field: bool
    links: list[Link]


@dataclass(frozen=True)
class Links(FactRequest[PageLinks]):
    """The distinct links of the top document, hidden ones included."""

    kind = "page_links"
    uses_node_indexes = False

    def parse_answer(self, answer: Any) -> PageLinks:
        return PageLinks(**answer | {"links": [Link(*row) for row in answer["links"]]})


@dataclass(frozen=True)
class DeclaredPages(FactRequest[list[str]]):
    """The paths in the app's sitemaps and of a static root's HTML files. No page is loaded for it."""

    kind = "declared_pages"


@dataclass(frozen=True)
class StepExecution(FactRequest[str]):
    """Execute `step` on the open page, invalidating earlier facts. The answer is the failure message, if any."""

    kind = "take_step"
    phase = Phase.PASSES_TIME
    step: Table
