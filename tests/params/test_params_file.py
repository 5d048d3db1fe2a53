"""The params file: its documented meaning, stored files, and damaged ones."""

import json
import re
from functools import reduce
from operator import getitem

import pandas as pd
import pytest
from support import LATER, ROOT, TRAIN, validate_params

import xformcli
from xformcli.params.model import FORMAT
from xformcli.transforms import TRANSFORMS

PAGE = (ROOT / "docs" / "params.md").read_text()
STORED = ROOT / "tests" / "params" / "stored"


def by_the_docs(params, table):
    documented = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), documented)
    assert documented["FORMULAS"].keys() == TRANSFORMS.keys()
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return pd.DataFrame(filter(None, (documented["apply"](row, params) for row in rows)))


@pytest.mark.parametrize(
    "rules",
    [
        "-t auto * -m regression * --by region",
        "-t yeojohnson * -m median * -m drop-column note",
        "-t quantile * -t quantile:bins=9 profit -m drop age -m mode note",
        "-t quantile:output=normal,tails=formula * -t boxcox+minmax income,balance -m mean age",
        "-t arcsinh+robust * -t sinh-arcsinh profit -t log balance -m constant:value=50 age",
    ],
)
def test_the_documented_formulas_give_xforms_numbers(shell, rules):
    shell(f"fit {TRAIN} {rules} -p p.json --params-only")
    new = pd.read_csv(LATER)
    new.loc[:3, ["profit", "late_fees", "credit_score"]] = [[-1e7, -3, 1], [1e7, 1e5, 2000]] * 2
    new.loc[0, "region"] = "abroad"
    result = shell(f"apply -p p.json {shell.write('new.csv', new)}").frame
    pd.testing.assert_frame_equal(
        by_the_docs(shell.params(), new), result, check_dtype=False, rtol=1e-9, atol=1e-9
    )


def test_the_smallest_documented_file_applies(shell):
    shell.write("p.json", validate_params(re.search(r"```json\n(.*?)```", PAGE, re.DOTALL)[1]))
    price = shell("apply -p p.json", "price,k\n,a\n").frame["price"][0]
    assert price == pytest.approx((18.5**0.2759 - 1) / 0.2759)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_stored_file_gives_the_same_numbers_also_once_saved_again(shell, number):
    xformcli.load(STORED / f"{number}.json").save(shell / "p.json")
    for params in (STORED / f"{number}.json", "p.json"):
        result = shell(f"apply -p {params} {STORED / f'{number}-input.csv'} --to csv").frame
        expected = pd.read_csv(STORED / f"{number}-output.csv")
        pd.testing.assert_frame_equal(result, expected, rtol=1e-12, atol=1e-12)


def test_a_stored_file_opens_whole(shell):
    xformcli.load(STORED / "2.json").save(shell / "p.json")
    assert shell.params() == json.loads((STORED / "2.json").read_text())
    xformcli.load(STORED / "1.json").save(shell / "p.json")
    migrated, stored = shell.params(), json.loads((STORED / "1.json").read_text())
    marks = {stored["csv"].pop("delimiter"): stored["csv"].pop("decimals", None)}
    assert migrated["csv"].pop("decimals", dict.fromkeys(marks)) == marks
    assert migrated == stored | {"format": 2}


def places(value, path=()):
    children = (
        value.items()
        if isinstance(value, dict)
        else list(enumerate(value))[:2]
        if isinstance(value, list)
        else ()
    )
    for key, child in children:
        yield (*path, key)
        yield from places(child, (*path, key))


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_wrong_value_anywhere_is_an_error_that_names_its_key(tmp_path, number):
    document = json.loads((STORED / f"{number}.json").read_text())
    for *parents, key in list(places(document)):
        holder = reduce(getitem, parents, document)
        original, holder[key] = holder[key], float("nan")
        (tmp_path / "p.json").write_text(json.dumps(document))
        holder[key] = original
        name = [each for each in (*parents, key) if isinstance(each, str)][-1]
        with pytest.raises(xformcli.ParamsError, match=name):
            xformcli.load(tmp_path / "p.json")


def test_tails_that_an_edit_left_behind_are_refused(shell):
    shell(f"fit {TRAIN} -t sinh-arcsinh profit -p p.json --params-only")
    edited = shell.params()
    edited["columns"]["profit"]["steps"][0]["params"]["delta"] = 1
    shell.fails(f"show {shell.write('p.json', json.dumps(edited))}", "tails do not meet")


def with_step(transform, **params):
    return json.dumps(
        {"format": 1, "columns": {"x": {"steps": [{"transform": transform, "params": params}]}}}
    )


DAMAGE = {
    "wrong type": (with_step("log", shift="1"), "columns.x.steps[0].params.shift"),
    "NaN": (with_step("log", shift=float("nan")), "shift must be a finite number"),
    "absent key": (with_step("zscore", mean=1), "std is missing"),
    "unsorted knots": (
        with_step("quantile", output="uniform", x=[2, 1], y=[0, 1]),
        "params.x must",
    ),
    "negative scale": (with_step("arcsinh", loc=0, scale=-1), "scale must be above 0"),
    "unknown transform": (with_step("os.system"), "transform is 'os.system'"),
    "misspelt key": (with_step("log", shift=0, shfit=1), "shfit is not a known key"),
    "deep nesting": ("[" * 100_000, "nested too deeply"),
    "cut short": (with_step("log", shift=0)[:-5], "not valid JSON"),
    "newer format": ('{"format": 3, "more": 1}', "Upgrade"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_command_explains_damage(shell, damage):
    content, phrase = DAMAGE[damage]
    shell.fails(
        f"apply -p {shell.write('p.json', content)} -o o.csv", "p.json", phrase, stdin="x\n1\n"
    )
