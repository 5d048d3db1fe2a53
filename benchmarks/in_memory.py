"""Time `Xform` beside scikit-learn's transformers, on 1 million rows by 8 columns in memory."""

import timeit

import numpy as np
import pandas as pd
from printing import row, table
from sklearn.preprocessing import PowerTransformer, QuantileTransformer, StandardScaler

from xformcli.sklearn import Xform


def compare(job, ours, peer, theirs, calls=1, repeats=9):
    """The best of some rounds. The two take turns, so that they meet the same noise."""
    rounds = [
        (timeit.timeit(ours, number=calls), timeit.timeit(theirs, number=calls))
        for _ in range(repeats)
    ]
    our_time, their_time = np.min(rounds, axis=0) / calls
    times = (
        f"{each:.2f} s" if calls == 1 else f"{each * 1000:.3f} ms"
        for each in (our_time, their_time)
    )
    row(job, next(times), type(peer).__name__, next(times), f"{their_time / our_time:.1f}×")


def main():
    rng, rows = np.random.default_rng(0), 1_000_000
    shapes = [
        rng.lognormal(0, 1, rows),
        rng.gamma(2, 3, rows),
        1 + rng.pareto(2, rows),
        rng.weibull(1.5, rows),
    ]
    frame = pd.DataFrame(
        np.column_stack(shapes + [np.round(each * 9 + 1, 2) for each in shapes])
    ).add_prefix("x")
    peers = {
        "boxcox": PowerTransformer("box-cox"),
        "yeojohnson": PowerTransformer(),
        "quantile:output=normal": QuantileTransformer(output_distribution="normal"),
        "zscore": StandardScaler(),
    }
    table("Job", "xform", "Peer", "Its time", "Ratio")

    def time_rule(rule, peer):
        ours, one_row, as_dict = Xform(rule), frame[:1], frame.iloc[0].to_dict()
        # QuantileTransformer fits on a sample, and does its work in transform.
        method = "fit" if isinstance(peer, PowerTransformer) else "fit_transform"
        repeats = 2 if rule == "boxcox" else 5
        compare(
            f"`{method}` {rule}",
            lambda: getattr(ours, method)(frame),
            peer,
            lambda: getattr(peer, method)(frame),
            repeats=repeats,
        )
        compare(
            f"`apply` {rule}, one row",
            lambda: ours.fitted_.apply(one_row),
            peer,
            lambda: peer.transform(one_row),
            calls=200,
        )
        compare(
            f"`apply` {rule}, one row as a dict",
            lambda: ours.fitted_.apply(as_dict),
            peer,
            lambda: peer.transform(one_row),
            calls=200,
        )

    for rule, peer in peers.items():
        time_rule(rule, peer)


if __name__ == "__main__":
    main()
