"""The project as users get it: its docs' examples, its installs, and what it imports."""

import re
import shutil
import site
import subprocess
import sys

import pandas as pd
import pytest
from support import LATER, ROOT, TRAIN, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_the_examples_run(shell, page):
    """Blocks marked `bash` are left out: they install things, or need a cluster."""
    shutil.copytree(ROOT / "sample_data", shell / "sample_data")
    shell.write("examples.py", "\n".join(examples(page, "python")))
    assert (
        "Traceback"
        not in shell.bash("\n".join([*examples(page, "sh"), "python examples.py"])).errors
    )


def test_the_readme_shows_real_output(shell):
    shutil.copytree(ROOT / "sample_data", shell / "sample_data")
    command, output = (examples(ROOT / "README.md", kind)[0] for kind in ("sh", "text"))
    assert shell.bash(f"COLUMNS=100 {command}").errors == output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)# ]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_command_reference_is_current(shell):
    assert (
        shell.bash(f"python '{ROOT}/docs/generate.py'").text
        == (ROOT / "docs/commands.md").read_text()
    ), "run make docs"


def test_the_sample_data_comes_from_its_script(shell):
    shell.bash(f"python '{ROOT}/sample_data/generate.py' .")
    for path in (TRAIN, LATER):
        assert (shell / path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_install_outside_the_checkout_runs_the_demo(shell, source):
    program("git")
    for name in ("xformcli", "sample_data"):
        shutil.copytree(
            ROOT / name, shell / "source" / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "Makefile"):
        shutil.copy(ROOT / name, shell / "source")
    build = {
        "wheel": "pip wheel -q --no-deps --no-build-isolation ./source; package=$(ls *.whl)",
        "git": """git -C source init -q; git -C source add .; package=git+file://$PWD/source
            git -C source -c user.name=test -c user.email=test@example.com commit -qm test""",
    }
    # The new environment borrows the dependencies, so that the test needs no network.
    shell.bash(f"""{build[source]}
        python -m venv --without-pip env
        echo '{site.getsitepackages()[0]}' > "$(echo env/lib/*/site-packages)/borrowed.pth"
        env/bin/python -m pip install -q --no-deps --no-build-isolation -I "$package"
        rm -r source/xformcli
        test -f env/lib/*/site-packages/xformcli/py.typed
        make -C source demo XFORM="$PWD/env/bin/xform"
    """)
    predicted = pd.read_csv(shell / "source/build/demo/incomes.csv")["predicted"]
    actual = pd.read_csv(LATER)["income"]
    assert predicted.corr(actual) > 0.4
    assert predicted.median() == pytest.approx(actual.median(), rel=0.1)
    assert "accounts" in (shell / "source/build/demo/apply.sql").read_text()


SLOW = {
    "numpy",
    "pyarrow",
    "pyarrow.compute",
    "rich",
    "scipy",
    "scipy.optimize",
    "scipy.stats",
    "pandas",
    "matplotlib",
    "sklearn",
    "distributed",
}
READING = {"numpy", "pyarrow", "pyarrow.compute", "rich"}


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        ("--help", set()),
        ("fit --help", set()),
        ("show p.json", READING),
        (f"apply -p p.json {LATER} -o o.parquet", READING),
        ("apply -p p.json in.parquet", READING),
        ("fit in.parquet -t zscore income -o o.parquet -q", {"numpy", "pyarrow"}),
        ("invert -p p.json in.parquet -o o.parquet", READING),
        (f"fit {TRAIN} -t zscore * -m regression age --by region", READING),
        (f"check -p p.json {LATER}", READING | {"scipy"}),
        (f"fit {TRAIN}", READING | {"scipy"}),
        (f"inspect {TRAIN}", READING | {"scipy"}),
    ],
    ids=lambda each: each.replace(str(ROOT), "") if isinstance(each, str) else "",
)
def test_what_each_command_may_import(shell, arguments, allowed):
    shell(f"fit {TRAIN} -t auto * -m median age -m mode note --by region -o in.parquet -p p.json")
    shell.environment["PYTHONPROFILEIMPORTTIME"] = "1"
    with shell.start(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as run:
        imported = set(re.findall(r"\| +(\S+)$", run.stderr.read(), re.MULTILINE))
    assert run.returncode == 0
    assert "click" in imported
    assert imported & SLOW <= allowed


def test_importing_the_package_is_light():
    code = "import sys, xformcli; print(*sys.modules)"
    assert not SLOW & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
