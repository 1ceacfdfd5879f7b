"""Adapter that runs an audit as one configuration of `broker.harness.pairwise.compare`."""

from dataclasses import dataclass, field
from pathlib import Path

from broker.audit.options import Options
from broker.audit.personas import format_report_text
from broker.audit.report import AuditReport
from broker.audit.run import run_audit
from broker.audit.site import open_site
from broker.models.errors import ModelError, ModelErrorReason
from broker.models.usage import UsageLedger


@dataclass(frozen=True)
class Auditing:
    """Audits each case, a URL or a directory, and keeps the `reports` so that their `drift` can be read."""

    options: Options
    reports: list[AuditReport] = field(default_factory=list)

    async def __call__(self, case: str, ledger: UsageLedger) -> str:
        async with open_site(case, Path(), self.options.allow_mutations) as site:
            report = await run_audit(site, case, self.options, ledger, progress=lambda _: None)
        self.reports.append(report)
        if report.partial:
            raise ModelError(ModelErrorReason.MALFORMED, report.partial[0])
        return f"{report.summary}\n{format_report_text(report)}"
