from collections.abc import Callable
from functools import partial
from typing import Annotated, NotRequired

from pydantic import BeforeValidator, Field
from typing_extensions import TypedDict

from broker.core.files import STATE_DIRECTORY, write_atomically
from broker.core.hashing import SHORT_DIGEST_LENGTH
from broker.core.plan import Context
from broker.core.targets import TargetText
from broker.core.text import truncate
from broker.core.verdict.results import ENVIRONMENT_REASONS, UnknownReason
from broker.page.diff.capture import capture_design_snapshot
from broker.page.diff.comparison import (
    ComparisonVerdict,
    DesignComparison,
    ExpectedRegions,
    compare_design_snapshots,
    get_worst_verdict,
)
from broker.page.diff.matching import ElementMatching
from broker.page.diff.snapshot import DesignSnapshot
from broker.page.diff.summary import summarize_changes
from broker.page.facts.request import FactTask, IndeterminateError
from broker.project.state import ProjectState
from broker.session.parallel import run_in_contexts
from broker.session.session import Session
from broker.tools.arguments import ContextArguments
from broker.tools.compare import baselines
from broker.tools.compare.expected import ExpectedTargets, ResolvedTarget, get_target_region, resolve_expected_targets

REPORT_PATH = f"{STATE_DIRECTORY}/compare.html"
NO_BASELINE_NOTE = "Nothing to compare with: no design is approved and no other revision was evaluated."
_IMAGE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".webp")
_MAX_LINE_COUNTS = {"compact": 8, "full": 500}
Targets = Annotated[list[TargetText], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class CompareArguments(ContextArguments):
    against: str | None = Field(None, description="design, previous, a revision or an image's path")
    expect: Targets = Field([], description="Targets meant to change")
    mask: Targets = Field([], description="Targets to ignore")
    html: bool = False


ReportedChange = TypedDict("ReportedChange", {"what": str, "in": NotRequired[list[str]]})
"""`in` is omitted if the change occurs in every compared context."""


class CompareReply(TypedDict, total=False):
    verdict: ComparisonVerdict
    """Absent if nothing could be compared."""
    against: str
    revision: str
    unexpected: list[ReportedChange]
    expected: list[ReportedChange]
    left_out: int
    not_compared: dict[str, str]
    notes: list[str]
    contexts: dict[str, ComparisonVerdict]
    html: str


async def handle_compare(session: Session, args: CompareArguments) -> CompareReply:
    project, project_state = session.project, session.read_project_state()
    contexts = args.select_contexts(project_state.require_plan())
    if args.against and args.against.lower().endswith(_IMAGE_EXTENSIONS):
        return await _compare_with_mockup(session, project_state, args, args.against, contexts)
    baseline = baselines.select_baseline(project, project_state.revision.digest, args.against)
    if baseline is None:
        return {"revision": project_state.revision.digest[:SHORT_DIGEST_LENGTH], "notes": [NO_BASELINE_NOTE]}
    baseline_snapshots, skipped = {}, {}
    for context in contexts:
        try:
            baseline_snapshots[context.name] = baseline.load_design_snapshot(context)
        except IndeterminateError as error:
            skipped[context.name] = error
    if not baseline_snapshots:
        raise next(iter(skipped.values()))
    baseline_failures = baselines.get_failures_by_revision(project, project_state.require_plan())

    def capture_context(context: Context) -> FactTask[tuple[ExpectedTargets, DesignSnapshot]]:
        repairs = baseline_failures.get((baseline_snapshots[context.name].revision, context.name), [])
        return (yield from resolve_expected_targets(args.expect, args.mask, repairs)), (
            yield from capture_design_snapshot()
        )

    captures = await run_in_contexts(
        session, project_state, [context for context in contexts if context.name in baseline_snapshots], capture_context
    )
    results = _ComparisonResults(skipped)
    for name, captured in captures.items():
        if isinstance(captured, IndeterminateError):
            results.record_load_failure(name, captured)
        else:
            results.add_comparison(name, baseline_snapshots[name], *captured, compare_design_snapshots)
    if session.read_project_state().revision == project_state.revision:
        snapshots = {name: comparison.matching.after for name, comparison in results.comparisons.items()}
        baselines.store_design_snapshots(project, project_state.revision.digest, snapshots)
    reply = _build_reply(session, project_state, args, baseline.name, results)
    if baseline.revision is None and any(
        description.startswith("[design]") for description in project_state.unapproved
    ):
        reply.setdefault("notes", []).append("the design's files are not those that the owner approved")
    return reply


class _ComparisonResults:
    def __init__(self, skipped: dict[str, IndeterminateError]) -> None:
        self.comparisons: dict[str, DesignComparison] = {}
        self.skipped = skipped
        self.load_failures: dict[str, str] = {}
        self.matched_targets: set[str] = set()

    def add_comparison(
        self,
        context_name: str,
        before: DesignSnapshot,
        declared_targets: ExpectedTargets,
        after: DesignSnapshot,
        comparator: Callable[[ElementMatching, ExpectedRegions], DesignComparison],
    ) -> None:
        pairing = ElementMatching(before, after)
        self.comparisons[context_name] = comparator(pairing, declared_targets.resolve_regions(pairing))
        targets: list[ResolvedTarget] = [*declared_targets.declared, *declared_targets.masked]
        self.matched_targets |= {
            target.target_text for target in targets if target.nodes or get_target_region(pairing, [target])
        }

    def record_load_failure(self, context_name: str, error: IndeterminateError) -> None:
        """Record a page that no longer loads as a change. Re-raise any other `error`, which prevents a verdict."""
        if error.reason is not UnknownReason.NOT_LOADED:
            prefix = "" if error.reason in ENVIRONMENT_REASONS else f"{context_name}: "
            raise IndeterminateError(error.reason, prefix + error.message)
        self.load_failures[context_name] = f"no longer loads: {error.message}"


async def _compare_with_mockup(
    session: Session, project_state: ProjectState, args: CompareArguments, path: str, contexts: list[Context]
) -> CompareReply:
    from broker.page.diff.mockup import build_mockup_snapshot, compare_mockup, read_mockup, select_mockup_context

    mockup = read_mockup(session.project.directory, path)
    context = select_mockup_context(mockup, contexts)

    def capture_context(_: Context) -> FactTask[tuple[ExpectedTargets, DesignSnapshot]]:
        return (yield from resolve_expected_targets(args.expect, args.mask, [])), (yield from capture_design_snapshot())

    captured = (await run_in_contexts(session, project_state, [context], capture_context))[context.name]
    if isinstance(captured, IndeterminateError):
        raise captured
    results = _ComparisonResults({})
    results.add_comparison(
        context.name,
        build_mockup_snapshot(mockup, context, captured[1]),
        *captured,
        partial(compare_mockup, context=context),
    )
    return _build_reply(session, project_state, args, truncate(path), results)


def _build_reply(
    session: Session, project_state: ProjectState, args: CompareArguments, against: str, results: _ComparisonResults
) -> CompareReply:
    verdicts: dict[str, ComparisonVerdict] = dict.fromkeys(results.load_failures, "LAYOUT_BROKEN")
    verdicts |= {name: comparison.verdict for name, comparison in results.comparisons.items()}
    verdict, revision = get_worst_verdict(list(verdicts.values())), project_state.revision.digest[:SHORT_DIGEST_LENGTH]
    reply = CompareReply(verdict=verdict, against=against, revision=revision)
    contexts_by_change: dict[tuple[bool, str], list[str]] = {}
    lines = [(False, -1, description, name) for name, description in results.load_failures.items()]
    for name, comparison in results.comparisons.items():
        lines += [(line.change.expected, line.change.rank, line.text, name) for line in summarize_changes(comparison)]
    for expected, _, description, name in sorted(lines, key=lambda line: line[:2]):
        contexts_by_change.setdefault((expected, description), []).append(name)
    max_line_count = _MAX_LINE_COUNTS[args.view]
    for (expected, description), names in list(contexts_by_change.items())[:max_line_count]:
        reported_change: ReportedChange = (
            {"what": description} if len(set(names)) == len(verdicts) else {"what": description, "in": names}
        )
        (reply.setdefault("expected", []) if expected else reply.setdefault("unexpected", [])).append(reported_change)
    if len(contexts_by_change) > max_line_count:
        reply["left_out"] = len(contexts_by_change) - max_line_count
    if results.skipped:
        reply["not_compared"] = {name: error.message for name, error in results.skipped.items()}
    notes = [comparison.caveat for comparison in results.comparisons.values() if comparison.caveat]
    notes += [
        f"{truncate(target)} matches nothing"
        for target in (*args.expect, *args.mask)
        if target not in results.matched_targets
    ]
    if notes:
        reply["notes"] = list(dict.fromkeys(notes))
    if args.view == "full":
        reply["contexts"] = verdicts
    if args.html:
        from broker.tools.compare.report import render_comparison_report

        source = "the approved design" if against == "design" else against
        write_atomically(
            session.project.directory / REPORT_PATH,
            render_comparison_report(verdict, source, revision, results.comparisons, results.load_failures),
        )
        reply["html"] = REPORT_PATH
    return reply
