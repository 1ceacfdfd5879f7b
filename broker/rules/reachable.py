from broker.page.analysis.clipping import Cause, find_clipping_cause, get_render_layers
from broker.page.analysis.locate import TargetMatch
from broker.page.analysis.overflow import find_overflow_cause
from broker.page.analysis.reachability import Reachability, check_reachability, find_covering_cause
from broker.page.analysis.visibility import describe_hidden_cause, get_character_visibility
from broker.page.facts.page import Page, Snapshot
from broker.page.facts.request import FactTask
from broker.rules.base import Finding, RuleResult, TargetedRule

_MAX_COVERED_FRACTION = 0.15
_TOLERANCE_PX = 1.5


class Reachable(TargetedRule):
    """By vertical scrolling alone a person can see the whole control and activate it."""

    def describe_requirement(self) -> str:
        return f"{self.target_description} is in reach"

    def check_page(self) -> FactTask[RuleResult]:
        page = yield from Snapshot()
        targets = yield from self.locate_targets(page)
        findings, boxes = [], []
        for target in targets:
            reachability = yield from check_reachability(page, target)
            boxes.append([round(edge) for edge in target.visible_node.box])
            if finding := self._check_reachability(page, target, reachability) or (
                yield from self._check_text_visibility(page, target)
            ):
                findings.append(finding)
        return RuleResult(findings, len(targets), measured={"boxes": boxes})

    def _check_reachability(self, page: Page, target: TargetMatch, reachability: Reachability) -> Finding | None:
        node, (box, clip_rect, hit_tests) = target.visible_node, reachability.hit_test
        overflow_px = max(clip_rect.left - box.left, box.right - clip_rect.right)
        if overflow_px > _TOLERANCE_PX:
            cause = find_overflow_cause(node, clip_rect.translate_by(node.box.left - box.left, 0))
            return Finding(
                f"{self.target} runs {overflow_px:.0f} px off the side", node, cause, {"px": round(overflow_px)}
            )
        clipped_px = min(box.height, page.viewport.height) - box.intersect_rect(clip_rect).height
        if clipped_px > _TOLERANCE_PX:
            cause = find_clipping_cause(get_render_layers(page)[node].box_clip, node.box)
            return Finding(f"{self.target} is cut off by {clipped_px:.0f} px", node, cause, {"px": round(clipped_px)})
        parent_clip_region = get_render_layers(page)[node.parent or node].flow_clip
        if (
            not parent_clip_region.rect.contains_rect(node.box, _TOLERANCE_PX)
            and (clip_cause := find_clipping_cause(parent_clip_region, node.box)).property == "clip-path"
        ):
            return Finding(f"{self.target} is partly {describe_hidden_cause(page, clip_cause)}", node, clip_cause)
        if reachability.obstacle:
            return Finding(f"{self.target} {reachability.obstacle}", node, reachability.cause)
        covered_fraction = sum(
            hit_test.intersects_control and not hit_test.hits_control for hit_test in hit_tests
        ) / len(hit_tests)
        if covered_fraction > _MAX_COVERED_FRACTION and (
            occlusion_cause := find_covering_cause(page, reachability.hit_test)
        ):
            return Finding(
                f"{self.target} is partly {describe_hidden_cause(page, occlusion_cause)}", node, occlusion_cause
            )
        return None

    def _check_text_visibility(self, page: Page, target: TargetMatch) -> FactTask[Finding | None]:
        """Return a finding if a click-through overlay, mask or clip path hides text of a clickable `target`."""
        visibility_by_run = yield from get_character_visibility(page, page.get_subtree_runs(target.visible_node))
        causes: list[Cause] = [visibility.cause for visibility in visibility_by_run.values() if visibility.cause]
        for cause in causes:
            if cause.property in ("z-index", "clip-path", "mask-image") and not target.visible_node.contains_node(
                cause.node
            ):
                return Finding(
                    f"{self.target} is partly {describe_hidden_cause(page, cause)}", target.visible_node, cause
                )
        return None
