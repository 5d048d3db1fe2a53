"""Numbers such as -999, which stand for a missing value."""

import re

from xformcli.summary.column import Summary


def likely_missing_code(summary: Summary) -> float | None:
    """A frequent extreme that stands apart, and is a number that people would pick."""
    values, weights = summary.values, summary.weights
    if len(values) < 6:
        return None
    for end, inward in ((0, 1), (-1, -1)):
        value, rest = float(values[end]), values[1:] if end == 0 else values[:-1]
        if weights[end] < max(3, 0.002 * summary.count) or not value.is_integer():
            continue
        gap = abs(values[end + inward] - value)
        next_stretch = abs(
            values[end + inward * min(len(rest) // 4 + 2, 12)] - values[end + inward]
        )
        is_conventional = bool(re.fullmatch(r"-?9{2,}8?|-[1-9]0{2,}", f"{value:.0f}"))
        only_negative = end == 0 and value < 0 <= rest[0]
        if (is_conventional and gap > next_stretch) or (only_negative and gap > 5 * next_stretch):
            return value
    return None
