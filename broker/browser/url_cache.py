"""Share the answers about URLs between the pages and viewports of one evaluation."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

from broker.core.hashing import compute_digest
from broker.core.plan import Context
from broker.page.facts.links import UrlRequest


class UrlCache:
    def __init__(self) -> None:
        self._answers: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def fetch_answers(
        self, context: Context, request: UrlRequest[Any], fetch: Callable[[UrlRequest[Any]], Awaitable[dict[str, Any]]]
    ) -> dict[str, Any]:
        """Return the answers for `request.urls`, calling `fetch` for those that are not cached."""
        # States that differ in more than their page may have different logins or mocks.
        steps = [step for step in context.state["steps"] if "follow" not in step]
        scope = compute_digest([request.kind, context.state | {"path": "", "steps": steps}])
        answers, new_answers = self._answers[scope], {}
        if any(url not in answers for url in request.urls):
            async with self._locks[scope]:
                if missing_urls := tuple(url for url in request.urls if url not in answers):
                    new_answers = await fetch(replace(request, urls=missing_urls))
                    answers.update({url: answer for url, answer in new_answers.items() if answer is not None})
        return {url: answers.get(url) for url in request.urls if url in answers or url in new_answers}
