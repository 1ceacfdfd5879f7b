"""Model calls of an audit. A failed call marks the report partial; an exhausted budget ends the audit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from broker.audit.options import Options
from broker.audit.report import AuditReport
from broker.models.errors import ModelError, ModelErrorReason
from broker.models.structured import Output, request_structured_output
from broker.models.usage import UsageLedger

ProgressCallback = Callable[[str], None]
CHEAP_TIERS = ("scout", "summary")


@dataclass(frozen=True)
class AuditModelClient:
    options: Options
    ledger: UsageLedger
    report: AuditReport
    progress: ProgressCallback

    async def query_model(self, tier: str, subject: str, output: type[Output], **request: Any) -> Output | None:
        settings = self.options.effective_cheap_model if tier in CHEAP_TIERS else self.options.model
        advisor = self.options.advisor if tier == "executor" else None
        try:
            reply = await request_structured_output(
                settings, output, ledger=self.ledger, tier=tier, advisor=advisor, **request
            )
        except ModelError as error:
            if error.reason is ModelErrorReason.BUDGET:
                raise
            self.report.partial.append(f"No answer from the {tier} on {subject}. {error.message}")
            self.progress(self.report.partial[-1])
            return None
        self.progress(f"{tier} {subject}: {self.ledger.tiers[tier].format_summary()}")
        return reply.value
