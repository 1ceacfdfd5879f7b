"""Detect selector drift: a model that navigates by CSS selector instead of by visible name."""

from collections.abc import Sequence

from pydantic import BaseModel

from broker.core.targets import parse_target
from broker.harness.proportion import Proportion, compute_proportion


class SelectorDrift(BaseModel, frozen=True):
    selectors: list[str]
    invalid: list[str]  # neither a named target nor a CSS selector
    share: Proportion  # the proportion of targets that are CSS selectors


def check_drift(targets: Sequence[str]) -> SelectorDrift:
    """Report the CSS selectors and invalid entries among the model's navigation `targets`."""
    selectors, invalid = [], []
    for target in targets:
        try:
            if parse_target(target).kind == "css":
                selectors.append(target)
        except ValueError:
            invalid.append(target)
    return SelectorDrift(selectors=selectors, invalid=invalid, share=compute_proportion(len(selectors), len(targets)))
