"""Fits that were stored: params files, and pickles that release 0.1.1 made."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import xformcli
from xformcli.sklearn import Xform

STORED = Path(__file__).parent / "stored"
NEW = pd.DataFrame({"a": [0.5, 2.0, 90.0], "b": [3.0, np.nan, 40.0], "g": ["p", "q", "p"]})


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_pickles_of_an_earlier_release_give_its_numbers():
    old = pickle.loads((STORED / "0.1.1.pickle").read_bytes())
    expected = json.loads((STORED / "0.1.1.json").read_text())
    results = {"fitted": old.pop("fitted").apply(NEW).drop(columns="g")}
    for name, transformer in old.items():
        results[name] = np.nan_to_num(transformer.transform(NEW[["a", "b"]]))
        assert clone(transformer).missing == transformer.missing
    for name, numbers in expected.items():
        np.testing.assert_allclose(results[name], numbers, rtol=1e-13)


def test_a_params_file_is_a_transformer_that_keeps_its_fit(shell):
    shell("fit -t minmax a,y --target y --suffix _t -p p.json", "a,y\n0,1\n10,2\n")
    loaded = Xform.from_params(shell / "p.json").set_output(transform="pandas")
    assert list(loaded.get_feature_names_out()) == ["a", "a_t"]
    result = loaded.transform(NEW)
    pd.testing.assert_frame_equal(result, xformcli.load(shell / "p.json").apply(NEW))
    pd.testing.assert_frame_equal(loaded.inverse_transform(result), NEW)
    pipeline = clone(make_pipeline(loaded, Ridge())).fit(NEW[["a"]], [1, 2, 3])
    for each in (pipeline[0], pickle.loads(pickle.dumps(pipeline[0]))):
        assert each.transform(NEW[["a"]])["a_t"].tolist() == [0.05, 0.2, 9]
    with pytest.raises(xformcli.DataError, match="lacks the column 'a'"):
        loaded.transform(NEW[["b"]])


def test_a_loaded_fit_takes_arrays(tmp_path):
    values = np.array([[1.0, 5, 0], [2, 7, 4]])
    Xform({1: "minmax"}).fit(values).fitted_.save(tmp_path / "array.json")
    assert Xform.from_params(tmp_path / "array.json").transform(values).tolist() == [
        [1, 0, 0],
        [2, 1, 4],
    ]
    Xform("minmax").fit(NEW[["b", "a"]]).fitted_.save(tmp_path / "frame.json")
    with pytest.warns(UserWarning, match="feature names"):
        assert Xform.from_params(tmp_path / "frame.json").transform([[3, 90]]).tolist() == [[0, 1]]


def test_a_loaded_fit_may_not_drop_rows(tmp_path):
    xformcli.fit(NEW, missing={"b": "drop"}).save(tmp_path / "p.json")
    with pytest.raises(xformcli.UsageError, match="out of step"):
        Xform.from_params(tmp_path / "p.json")


def test_transforming_leaves_a_loaded_fit_as_it_was(tmp_path):
    frame = pd.DataFrame({"x0": [0.0, 2, 4], "x1": [0.0, 20, 40]})
    xformcli.fit(frame, "minmax").save(tmp_path / "p.json")
    loaded, row = Xform.from_params(tmp_path / "p.json"), pd.DataFrame({"x0": [1], "x1": [20]})
    before = pickle.dumps(loaded)
    assert loaded.transform(row).tolist() == [[0.25, 0.5]]
    assert loaded.transform(row.assign(more=7)).tolist() == [[0.25, 0.5, 7]]
    assert pickle.dumps(loaded) == before
    assert loaded.inverse_transform([[0.25, 0.5]]).tolist() == [[1, 20]]


def test_a_loaded_fit_never_guesses_the_order_that_a_model_expects(tmp_path):
    frame = pd.DataFrame({"store": [1, 2] * 12, "flag": [0, 0, 1] * 8, "a": np.arange(24.0) ** 2})
    for names in (["store", "a"], ["store", "flag", "a"]):
        first = Xform({"a": "zscore"}, by="store").fit(frame[names])
        first.fitted_.save(tmp_path / "p.json")
        loaded, expected = Xform.from_params(tmp_path / "p.json"), first.transform(frame[names])
        np.testing.assert_array_equal(loaded.transform(frame[names]), expected)
        with pytest.raises(xformcli.DataError, match="another order"):
            loaded.transform(frame[names[::-1]].assign(new=1))
        loaded.fit(frame[names[::-1]])
        np.testing.assert_array_equal(loaded.transform(frame[names]), expected[:, ::-1])
    with pytest.raises(ValueError, match="feature names"):
        loaded.fit(frame).transform(frame.rename(columns={"flag": "other"}))


def test_a_stored_fit_does_not_name_the_outcome_that_it_was_shown(shell):
    frame = pd.DataFrame({"a": np.arange(50.0) ** 2})
    Xform().fit(frame, np.arange(50.0)).fitted_.save(shell / "p.json")
    assert "y_" not in (shell / "p.json").read_text()


def test_predictions_may_be_an_index():
    fitted = xformcli.fit(pd.DataFrame({"a": [0.0, 10]}), {"a": "minmax"})
    assert fitted.invert(pd.Index([0.5, 1]), "a").tolist() == [5, 10]
