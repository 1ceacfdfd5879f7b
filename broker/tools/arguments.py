"""Base models for tool arguments."""

from broker.core.plan import Context, Plan, format_context_name, get_context, list_covered_contexts, split_context_name
from broker.core.text import truncate
from broker.core.validation import StrictModel
from broker.core.verdict.views import View
from broker.errors import BrokerError, suggest_choices


class ToolArguments(StrictModel):
    view: View = "compact"


class ContextArguments(ToolArguments):
    state: str | None = None
    viewport: str | None = None

    def select_contexts(self, plan: Plan, candidates: list[str] | None = None) -> list[Context]:
        """Return the contexts in `candidates` (default: all covered) that match `state` and `viewport`."""
        for kind, name, known_names in (
            ("state", self.state, plan["states"]),
            ("viewport", self.viewport, plan["viewports"]),
        ):
            if name is not None and name not in known_names:
                raise BrokerError(
                    "bad_arguments", f"No {kind} '{truncate(name, 120)}'.{suggest_choices(name, known_names)}"
                )
        names = [
            name
            for name in candidates or list_covered_contexts(plan)
            if self._matches_context(*split_context_name(name))
        ]
        if not names:
            raise BrokerError(
                "bad_arguments",
                (f"No requirement covers context {format_context_name(self.state or '*', self.viewport or '*')}."),
            )
        return [get_context(plan, name) for name in names]

    def _matches_context(self, state: str, viewport: str) -> bool:
        return self.state in (None, state) and self.viewport in (None, viewport)
