"""The audit's output directory: JSON, HTML, PDF and screenshots."""

import re
from collections import Counter
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

from broker.audit.report import LEVELS, AuditReport
from broker.audit.rule_checks import AUDIT_RULES
from broker.audit.site import AuditSite
from broker.browser.printing import print_to_pdf
from broker.core.templates import render_template
from broker.core.text import format_count, truncate
from broker.errors import BrokerError


def choose_output_directory(parent_directory: Path, site: str, requested_directory: Path | None) -> Path:
    """Return `requested_directory` if it is empty or new, or by default an unused path. Never overwrite."""
    if requested_directory is not None:
        if requested_directory.exists() and (not requested_directory.is_dir() or any(requested_directory.iterdir())):
            raise BrokerError(
                "not_empty", (f"'{requested_directory}' is not an empty directory. Pass a new path to --out.")
            )
        return requested_directory
    try:
        name = urlsplit(site).hostname or Path(site).stem
    except ValueError as error:
        raise BrokerError("bad_arguments", f"'{truncate(site)}' is not a URL: {error}.") from error
    stem = "audit-" + (re.sub(r"[^\w.]+", "-", name) or "site")
    candidates = (parent_directory / (stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(candidate for candidate in candidates if not candidate.exists())


async def write_report(output_directory: Path, report: AuditReport, site: AuditSite) -> None:
    """Write the report files. The PDF is last, so a browser failure does not affect the others."""
    outcome_counts = {
        rule: Counter(check.outcome for page in report.pages for check in page.checks if check.rule == rule)
        for rule in AUDIT_RULES
    }
    html = render_template(
        __package__,
        "audit.html",
        report=report,
        tallies=outcome_counts,
        measures=AUDIT_RULES,
        levels=LEVELS,
        format_count=format_count,
    )
    files = {"audit.json": f"{report.model_dump_json(indent=2)}\n".encode(), "audit.html": html.encode()}
    (output_directory / "pictures").mkdir(parents=True, exist_ok=True)
    for name, content in (files | site.screenshots).items():
        (output_directory / name).write_bytes(content)
    (output_directory / "audit.pdf").write_bytes(await print_to_pdf(site.source.pool, output_directory / "audit.html"))
