import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from broker.core.text import format_count, truncate
from broker.errors import BrokerError

if TYPE_CHECKING:
    from broker.audit.options import Options
    from broker.audit.report import AuditReport

_POSITIVE_FLOAT = click.FloatRange(0, min_open=True)


@click.command()
@click.argument("site", metavar="URL|PATH")
@click.option("--model", metavar="PROVIDER:NAME", help="Send pages to this model. Without it, only measure.")
@click.option("--cheap-model", metavar="PROVIDER:NAME", help="For the scout and the summary. Default: --model.")
@click.option("--advisor", metavar="NAME", help="An Anthropic model that the executor may consult.")
@click.option("--base-url", metavar="URL", help="Another server for the models, such as a local one.")
@click.option("--key-env", metavar="NAME", help="The environment variable that holds the key.")
@click.option("--pages", type=click.IntRange(1, 200), default=5, show_default=True, help="Pages to crawl.")
@click.option("--steps", type=click.IntRange(1, 10), default=10, show_default=True, help="Steps of each walk.")
@click.option("--budget", type=_POSITIVE_FLOAT, default=2.0, show_default=True, help="Stop at this many US dollars.")
@click.option("--max-tokens", type=click.IntRange(1), default=1_000_000, show_default=True, help="Or at these tokens.")
@click.option("--allow-mutations", is_flag=True, help="Let forms and scripts send data to the site itself.")
@click.option("--out", type=click.Path(path_type=Path), help="An empty or new folder. Default: audit-HOST.")
@click.pass_obj
def audit(
    start_directory: Path, /, site: str, budget: float, max_tokens: int, out: Path | None, **option_values: Any
) -> None:
    """Crawl a site, measure each page, and write a report. Exit 1 if the report is partial."""
    from broker.audit.output import choose_output_directory, write_report
    from broker.audit.run import run_audit
    from broker.audit.site import open_site
    from broker.models.usage import UsageLedger
    from broker.server.event_loop import run_in_session
    from broker.session.session import Session

    if re.match(r"\w+://[^/?#]*@", site):
        raise BrokerError("bad_arguments", "The URL must not contain credentials: they would appear in the report.")
    options = _build_options(**option_values)
    options.validate_models()
    output_directory = choose_output_directory(start_directory, site, out)

    async def audit_site() -> "AuditReport":
        async with open_site(site, start_directory, options.allow_mutations) as opened_site:
            report = await run_audit(opened_site, site, options, UsageLedger(budget, max_tokens), _print_progress)
            await write_report(output_directory, report, opened_site)
            return report

    report = run_in_session(Session(start_directory), audit_site)
    _print_report_summary(report, output_directory)
    sys.exit(1 if report.partial else 0)


def _build_options(
    model: str | None,
    cheap_model: str | None,
    advisor: str | None,
    base_url: str | None,
    key_env: str | None,
    **limits: Any,
) -> "Options":
    from broker.audit.options import Options
    from broker.core.validation import validate_model
    from broker.models.messages import Advisor
    from broker.models.settings import ModelSettings

    def build_model_settings(name: str | None, flag: str) -> ModelSettings:
        return validate_model(
            ModelSettings, {"model": name, "base_url": base_url, "key_env": key_env}, "bad_arguments", flag
        )

    if key_env and model and cheap_model and model.partition(":")[0] != cheap_model.partition(":")[0]:
        raise BrokerError(
            "bad_arguments", ("--key-env would send one key to two providers. Use each provider's default variable.")
        )
    return Options(
        build_model_settings(model, "options"),
        build_model_settings(cheap_model, "cheap") if cheap_model else None,
        validate_model(Advisor, {"model": advisor}, "bad_arguments", "advisor") if advisor else None,
        **limits,
    )


def _print_progress(line: str) -> None:
    click.echo(truncate(line, 200), err=True)


def _print_report_summary(report: "AuditReport", output_directory: Path) -> None:
    title = "Audit" if report.models else "Measured audit (no model was named)"
    click.echo(f"{title} of {format_count(len(report.pages), 'page')}: {format_count(len(report.issues), 'issue')}.")
    for issue in report.issues:
        click.echo(f"  {issue.id}: {truncate(issue.title)}")
    for partial_reason in report.partial:
        click.echo(f"Partial: {truncate(partial_reason, 200)}")
    for tier, usage in report.spend.items():
        click.echo(f"{tier}: {usage.format_summary()}")
    click.echo(f"Wrote audit.pdf, audit.html and audit.json in {output_directory}")
