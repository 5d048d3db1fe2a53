"""Training rows, rules files, pooled fits, renamed columns, and hints about rules."""

import io
import tomllib

import numpy as np
import pandas as pd
import pytest
from support import LATER, TRAIN

import xformcli

RULES = "-t auto * -t quantile balance -m regression age,income -m mode note --by region"


@pytest.fixture
def train():
    table = pd.read_csv(TRAIN, dtype={"postcode": str})
    return table.assign(split=np.where(table.index % 4, "train", "test"))


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("conditions", "query"),
    [
        (["split=train"], "split == 'train'"),
        (["split != 'test'", "opened<2023-09-01"], "split == 'train' and opened < '2023-09-01'"),
        (["credit_score >= 650", "closed=0.0"], "credit_score >= 650 and closed == 0"),
    ],
)
def test_a_fit_on_chosen_rows_is_that_of_those_rows_alone(shell, train, kind, conditions, query):
    where = [word for each in conditions for word in ("--fit-where", each)]
    whole, part = shell.write(f"all.{kind}", train), shell.write(f"few.{kind}", train.query(query))
    written = shell(["fit", whole, *RULES.split(), *where, "-p", "p.json"])
    shell(f"fit {part} {RULES} -p alone.json")
    for key in ("columns", "regressions"):
        assert shell.params()[key] == shell.params("alone.json")[key]
    assert written.data == shell(f"apply {whole} -p alone.json").data


@pytest.mark.parametrize(
    ("condition", "highest"),
    [
        ("n<10", 2),
        ("n!=100", 4),
        ("n<=1e1", 3),
        ("when<2024-01-02", 1),
        ("when<=2024-01-02", 3),
        ("when<2024-01-02T09:30", 2),
        ("when=2024-01-02", 3),
        ("ok=true", 2),
        ("a=b=", 2),
    ],
)
def test_numbers_compare_as_numbers_and_dates_as_dates(shell, condition, highest):
    text = "x,n,when,ok,a=b\n1,2,2024-01-01,TRUE,u\n2,9,2024-01-02,True,\n"
    text += "3,10,2024-01-02 09:30:00,no,u\n4,,,false,u\n5,100,2025-01-01,,u\n"
    typed = pd.read_csv(shell / shell.write("in.csv", text))
    typed["when"] = pd.to_datetime(typed["when"], format="ISO8601")
    for source in ("in.csv", shell.write("in.parquet", typed)):
        shell(["fit", source, "-t", "minmax", "x", "--fit-where", condition, "-p", "p.json"])
        assert shell.params()["columns"]["x"]["range"][1] == highest


@pytest.mark.parametrize(
    ("condition", "phrase", "status"),
    [
        ("k<m", "only numbers and ISO dates", 2),
        ("k<5", "'a' is not a number", 1),
        ("k<2024-01-01", "not an ISO date", 1),
        ("k=z", "no row meets", 1),
        ("kk=a", "Did you mean 'k'", 2),
        ("k", "COLUMN OP VALUE", 2),
    ],
)
def test_a_bad_condition_is_explained(shell, condition, phrase, status):
    arguments = ["fit", "-t", "log", "x", "--fit-where", condition]
    shell.fails(arguments, phrase, stdin="k,x\na,1\nb,2\n", status=status)


def transforms(shell):
    columns = shell.params()["columns"].items()
    return {name: each["steps"][0]["transform"] for name, each in columns if each["steps"]}


def test_a_rules_file_does_what_the_flags_do_and_the_flags_win(shell):
    shell.write(
        "r.toml",
        """
        target = "closed"
        exclude = ["profit", "balance"]
        na = [-1]
        fit_where = ["opened < 2023-10-01"]
        indicator = true
        [transform]
        "*" = "zscore"
        income = "log"
        [missing]
        "age,income" = "median"
        """,
    )
    flags = (
        "--target closed -x profit,balance --na -1 --fit-where 'opened < 2023-10-01' --indicator"
    )
    expected = shell(
        f"fit {TRAIN} {flags} -t zscore * -t log income -m median age,income -p f.json"
    )
    assert shell(f"fit {TRAIN} --rules r.toml -p p.json").data == expected.data
    assert shell.params() == shell.params("f.json")
    shell(f"fit {TRAIN} --rules r.toml -t robust inc*,profit -t none age -p p.json")
    chosen = transforms(shell)
    assert (chosen["income"], chosen["profit"], chosen["credit_score"]) == (
        "robust",
        "robust",
        "zscore",
    )
    assert not {"age", "balance"} & chosen.keys()


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("tranform = 'log'", "Did you mean 'transform'"),
        ("[transform]\nx = 1", "transform.x must be text"),
        ("[transform]\nx = 'lgo'", "Did you mean 'log'"),
        ("[transform]\nby = ['k']", "above the first"),
        ("[transform]\nby = 'k'", "above the first"),
        ("transform = 'none+log'", "none stands alone"),
        ("by = ", "r.toml"),
    ],
)
def test_a_bad_rules_file_is_explained(shell, content, phrase):
    shell.fails(f"fit --rules {shell.write('r.toml', content)}", phrase, stdin="x\n1\n", status=2)


def test_shown_rules_keep_the_transforms_and_refit_the_numbers(shell):
    rules = "-t auto * -t robust:pool=true age,credit_score -m constant:value=40,na=0 age"
    first = shell(f"fit {TRAIN} {rules} --fit-where closed=0 --target closed -p p.json")
    before, shown = transforms(shell), shell("show p.json --rules").text
    assert "auto" not in "".join(tomllib.loads(shown)["transform"].values())
    again = shell(f"fit {TRAIN} --rules {shell.write('r.toml', shown)}")
    pd.testing.assert_frame_equal(again.frame, first.frame, atol=0.02)
    numbers = shell.params()["columns"]["income"]["steps"]
    shell(f"fit {LATER} --rules r.toml -p p.json")
    assert transforms(shell) == before
    assert shell.params()["columns"]["income"]["steps"] != numbers


@pytest.mark.parametrize("rule", ["zscore", "boxcox", "quantile:output=normal", "log+minmax"])
@pytest.mark.parametrize("by", ["", "--by g"])
def test_a_pool_is_fitted_as_one_long_column(shell, rule, by):
    rng, group = np.random.default_rng(0), np.tile(["u", "v"], 100)
    wide = pd.DataFrame({"g": group, "a": rng.lognormal(size=200), "b": rng.lognormal(2, size=200)})
    long = shell.write("long.csv", wide.melt("g")[["g", "value"]])
    expected = shell(f"fit {long} -t {rule} value {by}").frame["value"]
    pooled = f"{rule}{',' if ':' in rule else ':'}pool=true"
    result = shell(f"fit {shell.write('wide.csv', wide)} -t {pooled} * {by} -m mean * -p p.json")
    np.testing.assert_allclose(result.frame.melt("g")["value"], expected, atol=1e-7)
    assert shell.params()["columns"]["a"]["missing"]["value"] == pytest.approx(wide["a"].mean())


def test_a_column_may_arrive_renamed(shell):
    shell("fit -t minmax price -p p.json", "price\n0\n10\n")
    renamed = "cost,price\n5,old\n"
    assert shell("apply -p p.json --as cost=price", renamed).text == "cost,price\n0.5,old\n"
    shell.fails("apply -p p.json --as price=cost", "--as 'cost=price'", stdin=renamed, status=2)
    shell.fails("apply -p p.json --as cost=prize", "Did you mean 'price'", stdin=renamed, status=2)


def test_hints_name_what_the_shell_did(shell):
    shell.write("in.csv", "a,b\n1,2\n3,5\n")
    shell.fails("fit in.csv -t log a b", "-t log a,b", status=2)
    shell.write("notes.txt", "to do")
    for expanded in ("in.csv -t log in.csv notes.txt", "-t log in.csv notes.txt"):
        shell.fails(f"fit {expanded}", "unquoted *", "-t log '*'", status=2)


def test_a_column_named_like_the_default_glob_is_one_of_many(shell):
    shell("fit -p p.json", "*,b\n1.5,2.5\n3,5\n4,9\n")
    assert list(shell.params()["columns"]) == ["*", "b"]


def refitted(shell, frame, rules, other=None, new=None):
    """What a fit gives for `new`, and what its shown rules give when fitted to `other`."""
    shell.write("d.csv", frame)
    shell(f"fit d.csv {rules} -p p.json")
    shell.write("r.toml", shell("show p.json --rules").text)
    shell(f"fit {shell.write('o.csv', frame if other is None else other)} --rules r.toml -p q.json")
    inputs = ("d.csv", "o.csv") if new is None else [shell.write("n.csv", new)] * 2
    return [shell(f"apply -p {p}.json {name}").frame for p, name in zip("pq", inputs, strict=True)]


def test_shown_rules_of_a_targets_picks_hold_in_other_units(shell):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(50, 5, 2000), "b": rng.uniform(1, 100, 2000)})
    frame["y"] = np.arcsinh(frame.a - 50) + np.log(frame.b) + rng.normal(0, 0.1, 2000)
    other = frame.assign(a=frame.a * 1e4, b=frame.b * 1e4)
    first, again = refitted(shell, frame, "--target y", other)
    assert transforms(shell)["a"] == "arcsinh"
    pd.testing.assert_frame_equal(again, first, atol=1e-4)
    shell(f"fit {shell.write('z.csv', frame.assign(b=[0, *frame.b[1:]]))} --rules r.toml")


@pytest.mark.parametrize(
    "rules", ["-t auto a* --by g", "-t auto:goal=normal a*", "-t zscore:pool=true a*"]
)
def test_shown_rules_give_the_same_values(shell, rules):
    rng = np.random.default_rng(0)
    mixed = np.r_[rng.lognormal(size=300), rng.normal(9, 1, 300)]
    frame = pd.DataFrame({"g": np.repeat(["u", "v"], 300), "a, 1": mixed, "a, 2": mixed * 2})
    first, again = refitted(shell, frame, rules, new=frame.assign(**{"a, 2": mixed * 2 - 3}))
    pd.testing.assert_frame_equal(again, first)


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("-t log a --by g split", "--by g,split"),
        ("-t log a split --by g", "-t log a,split"),
        ("-x g split -t log a", "-x g,split"),
    ],
)
def test_a_stray_word_joins_the_option_before_it(shell, arguments, advice):
    shell.write("d.csv", "a,g,split\n1,u,v\n")
    shell.fails(f"fit d.csv {arguments}", advice, status=2)


def test_columns_under_none_are_named_as_such(shell):
    table = "a,b\n1.5,20\n2,\n3,50\n"
    assert "any gaps: 'b'" in shell("fit -t zscore * -t none b", table).errors
    shell.fails("fit -t auto * -t none *", "'a': under -t none", stdin=table, status=2)


SPLIT = "split,region,x\ntrain,e,0\ntrain,e,2\ntrain,w,4\ntest,e,100\n"


@pytest.mark.parametrize(
    ("stored", "given", "span"),
    [
        ('"Split = train"', "region=e", [0, 2]),
        ('"Split = test"', "split=train", [0, 4]),
        ('"split != test"', "split!=other", [0, 4]),
        ('["x >= 4", "x < 50"]', "x>0", [2, 4]),
    ],
)
def test_a_condition_replaces_only_its_like_in_the_file(shell, stored, given, span):
    shell.write("r.toml", f'fit_where = {stored}\ntransform = {{x = "minmax"}}')
    shell(f"fit --rules r.toml --fit-where {given} -p p.json", SPLIT)
    assert shell.params()["columns"]["x"]["range"] == span


def test_a_condition_that_leaves_nothing_out_is_remarked_on_beside_one_that_does():
    frame = pd.read_csv(io.StringIO(SPLIT))
    with pytest.warns(xformcli.XformWarning, match="^'split': --fit-where left no row out"):
        xformcli.fit(frame, {"x": "minmax"}, fit_where=["split!=Test", "region!=w"])


def test_the_rules_of_a_fit_that_changed_nothing_change_nothing(shell):
    shell("fit -t none * -p p.json", SPLIT)
    shell.write("r.toml", shell("show p.json --rules").text)
    assert shell("fit --rules r.toml", SPLIT).text == SPLIT


@pytest.mark.parametrize("by", [(), "g"])
def test_a_pooled_column_keeps_its_own_floor_and_range(by):
    frame = pd.DataFrame(
        {"g": [1, 2] * 12, "a": np.arange(24.0) + 0.5, "b": -(np.arange(24.0) ** 2)}
    )
    fitted = xformcli.fit(frame, {"a,b": "zscore:pool=true"}, by=by)
    predicted = pd.DataFrame({"g": [2], "y": [-3.0]})
    assert fitted.invert(predicted, {"y": "a"})["y"][0] == 0
    assert fitted.invert(predicted, {"y": "a"}, clip=True)["y"][0] == (1.5 if by else 0.5)
