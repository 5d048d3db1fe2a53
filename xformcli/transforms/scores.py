"""Normal scores of a summary's points, raw or smoothed."""

from xformcli.arrays import Floats
from xformcli.summary import Summary


def normal_scores(summary: Summary) -> Floats:
    from scipy.special import ndtri

    scores: Floats = ndtri(summary.ranks)
    return scores


def smooth_scores(summary: Summary) -> tuple[Floats, Floats]:
    return summary.values, normal_scores(summary)
