from typing import Literal, Self

from pydantic import Field, model_validator

from broker.core.targets import TargetText
from broker.core.text import quote_page_text
from broker.core.verdict.results import UnknownReason
from broker.page.analysis.locate import find_matching_nodes
from broker.page.facts.content import ScriptDialogs
from broker.page.facts.page import Snapshot
from broker.page.facts.request import FactTask, IndeterminateError
from broker.page.facts.timeline import MAX_MESSAGE_COUNT, LoadHistory
from broker.rules.base import BecauseField, Finding, Rule, RuleResult, require_reason
from broker.rules.content.error_overlays import iter_error_overlays
from broker.rules.thresholds import Phrases
from broker.rules.unreachable_hosts import get_unreachable_host

_MAX_MESSAGE_LENGTH = 200


class NoErrors(Rule):
    """The page logs no console error, throws no uncaught exception, shows no error overlay, and no request fails.

    A failure that a mock was told to give is not the page's. Overlays and debug pages include those of Next.js, Vite,
    webpack, Nuxt, Django, Flask and Rails.
    """

    ignore: Phrases | None = Field(None, description="Leave out messages and URLs that contain one of these.")
    except_: list[TargetText] | None = Field(
        None, alias="except", description="Targets in which an overlay is allowed."
    )
    unreachable_hosts: Literal["fail", "list"] | None = Field(
        None,
        description="`list` names a third-party host that this machine cannot reach under `unreachable`, with no "
        "finding. Default: `fail`, and `list` in the `integrity` pack.",
    )
    because: BecauseField = None

    @model_validator(mode="after")
    def _validate_ignore_reason(self) -> Self:
        require_reason("ignore", self.ignore, self.because)
        require_reason("except", self.except_, self.because)
        return self

    def describe_requirement(self) -> str:
        return "no console error or failed request" + (f", ignoring {', '.join(self.ignore)}" if self.ignore else "")

    def check_page(self) -> FactTask[RuleResult]:
        history = yield from LoadHistory()
        messages_by_kind = {"error": history["errors"], "failed request": history["failed_requests"]}
        hosts_by_request = {
            request: host
            for request in history["failed_requests"]
            if self.unreachable_hosts == "list" and (host := get_unreachable_host(*request.rsplit(" ", 1)))
        }
        findings = [
            Finding(f"{kind}: {quote_page_text(message, _MAX_MESSAGE_LENGTH)}")
            for kind, messages in messages_by_kind.items()
            for message in dict.fromkeys(messages)
            if not self._is_ignored(message) and message not in hosts_by_request
        ]
        findings += yield from self._find_overlays()
        is_truncated = any(len(messages) >= MAX_MESSAGE_COUNT for messages in messages_by_kind.values())
        error = (
            IndeterminateError(
                UnknownReason.NOT_EXAMINED,
                (f"only the first {MAX_MESSAGE_COUNT} errors or failed requests were recorded"),
            )
            if is_truncated
            else None
        )
        measured = {"errors": sum(map(len, messages_by_kind.values()))}
        unreachable = {"unreachable": sorted(set(hosts_by_request.values()))} if hosts_by_request else {}
        return RuleResult(findings, indeterminate=error, measured={**measured, **unreachable})

    def _is_ignored(self, message: str) -> bool:
        return any(substring in message for substring in self.ignore or ())

    def _find_overlays(self) -> FactTask[list[Finding]]:
        page = yield from Snapshot()
        dialogs = yield from ScriptDialogs()
        overlays = [overlay for overlay in iter_error_overlays(page, dialogs) if not self._is_ignored(overlay[2])]
        excluded = []
        for target_text in (self.except_ or ()) if overlays else ():
            excluded += yield from find_matching_nodes(page, target_text)
        return [
            Finding(f"{framework} error overlay: {quote_page_text(text, _MAX_MESSAGE_LENGTH)}", node)
            for framework, node, text in overlays
            if node is None or not any(root.contains_node(node) for root in excluded)
        ]
