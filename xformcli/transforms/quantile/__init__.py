"""The quantile transform: ranks, normal scores and bins."""
