"""Token and cost accounting per tier, with budget limits."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict

from broker.core.text import format_count
from broker.models.errors import ModelError, ModelErrorReason

ADVISOR_TIER = "advisor"


class ModelUsage(BaseModel):
    """`usd` is at list prices and leaves out the `unpriced_calls`, whose model has none."""

    model_config = ConfigDict(frozen=True)

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0
    unpriced_calls: int = 0

    def format_summary(self) -> str:
        price = "no list price" if self.unpriced_calls == self.calls else f"US${self.usd:.3f}"
        return f"{format_count(self.calls, 'call')}, {self.input_tokens + self.output_tokens:,} tokens, {price}"


def sum_usage(usages: Iterable[ModelUsage]) -> ModelUsage:
    parts = list(usages)
    return ModelUsage(**{name: sum(getattr(part, name) for part in parts) for name in ModelUsage.model_fields})


@dataclass
class UsageLedger:
    """Usage per tier, with a budget that is checked before each request, so the last request may exceed it.

    Only `max_tokens` limits a model that has no list price.
    """

    max_usd: float | None = None
    max_tokens: int | None = None
    tiers: dict[str, ModelUsage] = field(default_factory=dict)

    @property
    def total(self) -> ModelUsage:
        return sum_usage(self.tiers.values())

    def add_usage(self, tier: str, usage: ModelUsage) -> None:
        self.tiers[tier] = sum_usage([self.tiers.get(tier, ModelUsage()), usage])

    def check_budget(self) -> None:
        total = self.total
        if self.max_usd is not None and total.usd >= self.max_usd:
            raise ModelError(ModelErrorReason.BUDGET, f"The budget of US${self.max_usd:g} is exhausted.")
        if self.max_tokens is not None and total.input_tokens + total.output_tokens >= self.max_tokens:
            raise ModelError(ModelErrorReason.BUDGET, f"The budget of {self.max_tokens:,} tokens is exhausted.")
