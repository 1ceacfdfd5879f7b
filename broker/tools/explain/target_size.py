"""Explain an undersized target: set a minimum size without resizing its text or icon."""

from broker.page.facts.request import FactTask
from broker.tools.explain.advice import FailureCase, Repair, RepairAdvice
from broker.tools.explain.distortion import explain_downscale, find_downscale
from broker.tools.explain.style_editor import load_style_editor

KEEP_ADVICE = "The size of its text or icon."
_MAX_ELEMENT_GROUP_COUNT = 6


def explain_target_size(case: FailureCase) -> FactTask[RepairAdvice | None]:
    undersized_findings = [finding for finding in case.findings if finding.node and "needed" in finding.measured]
    if not undersized_findings:
        return None
    first = undersized_findings[0]
    downscale = find_downscale(first.node) if first.node else None
    if (
        downscale
        and min(first.measured["width"], first.measured["height"]) + 1 >= first.measured["needed"] * downscale.factor
    ):
        return (yield from explain_downscale(case, downscale))
    representatives = {
        (candidate.node.tag, candidate.node.attributes.get("class")): candidate
        for candidate in reversed(undersized_findings)
        if candidate.node
    }
    required_size = f"{first.measured['needed']:g}px"
    attributions = []
    repair: Repair = []
    for finding in list(representatives.values())[::-1][:_MAX_ELEMENT_GROUP_COUNT]:
        assert finding.node
        styles = yield from load_style_editor(case, finding.node)
        undersized_dimensions = [
            dimension for dimension in ("width", "height") if finding.measured[dimension] < finding.measured["needed"]
        ]
        attributions.append(styles.get_attribution(*undersized_dimensions, "padding"))
        if finding.node.style.display == "inline" and finding.node.tag not in ("img", "svg"):
            repair.append(styles.set_property("display", "inline-block"))
        for dimension in undersized_dimensions:
            size = styles.get_own_declaration(dimension)
            is_fixed = size and size.name == dimension and size.value.endswith("px")
            repair.append(styles.set_property(dimension if is_fixed else f"min-{dimension}", required_size))
    repair = [step._replace(attribution=attributions[0]) for step in repair]
    return RepairAdvice(
        f"Make its hit area {required_size} each way, clear of its neighbours.",
        KEEP_ADVICE,
        attributions[0],
        [repair] if repair else [],
    )
