"""Keeps rules from examining a page that is not the one that its state describes."""

from typing import Any

from broker.page.facts.request import FactRequest
from broker.page.facts.timeline import LoadHistory, LoadHistoryData
from broker.page.scheduler import Observation
from broker.rules.loads import get_navigation_error


class NavigationGuard:
    """Wraps an observation and rejects settled-page requests if navigation did not reach the state's page."""

    def __init__(self, observation: Observation) -> None:
        self._observation = observation
        self._history: LoadHistoryData | None = None

    async def fetch(self, request: FactRequest[Any]) -> Any:
        if request.at is None:
            self._history = self._history or await self._observation.fetch(LoadHistory())
            assert self._history is not None
            if error := get_navigation_error(self._history):
                raise error
        return self._history if isinstance(request, LoadHistory) else await self._observation.fetch(request)
