"""A proportion with its confidence interval."""

from math import sqrt
from statistics import NormalDist

from pydantic import BaseModel

Z_SCORE_95 = NormalDist().inv_cdf(0.975)


class Proportion(BaseModel, frozen=True):
    """`low` and `high` are Wilson's 95% interval. A total of 0 has no value."""

    count: int
    total: int
    value: float | None
    low: float
    high: float


def compute_proportion(count: int, total: int) -> Proportion:
    if total == 0:
        return Proportion(count=0, total=0, value=None, low=0, high=1)
    center = (count + Z_SCORE_95**2 / 2) / (total + Z_SCORE_95**2)
    margin = Z_SCORE_95 * sqrt(count * (total - count) / total + Z_SCORE_95**2 / 4) / (total + Z_SCORE_95**2)
    return Proportion(
        count=count, total=total, value=count / total, low=max(0, center - margin), high=min(1, center + margin)
    )
