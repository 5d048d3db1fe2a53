"""The demo's model: `predict.py TRAIN LATER` prints least-squares predictions of income as CSV."""

import sys

import numpy as np
import pandas as pd

FEATURES = ["age", "credit_score", "balance", "profit", "visit_minutes"]

train, later = map(pd.read_parquet, sys.argv[1:])
train = train.dropna(subset="income")
known, new = (np.column_stack([np.ones(len(each)), each[FEATURES]]) for each in (train, later))
weights, *_ = np.linalg.lstsq(known, train["income"])
later[["account_id"]].assign(predicted=new @ weights).to_csv(sys.stdout, index=False)
