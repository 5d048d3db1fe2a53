"""The registry of transforms. Help, the docs' tables and the contract tests all read it.

A transform's file is imported when it is first used, so that `--help` needs no NumPy.
"""

from dataclasses import dataclass
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from xformcli.transforms.shared.base import Transform


@dataclass
class Entry:
    location: str
    about: str

    @cached_property
    def kind(self) -> "type[Transform]":
        module, _, name = self.location.rpartition(".")
        kind: type[Transform] = getattr(import_module(f"{__name__}.{module}"), name)
        return kind


TRANSFORMS = {
    "log": Entry("log.Log", "ln(x + shift), for one long upper tail; base=10 or another"),
    "log1p": Entry("log1p.Log1p", "ln(1 + x), for counts and amounts that hold zeros"),
    "sqrt": Entry("sqrt.Sqrt", "the square root, for counts with mild skew"),
    "logit": Entry("logit.Logit", "ln(x/(1 - x)), for proportions, with room for 0 and 1"),
    "boxcox": Entry("boxcox.BoxCox", "a fitted power, for skewed positive data"),
    "yeojohnson": Entry("yeojohnson.YeoJohnson", "Box-Cox extended to zero and negative values"),
    "arcsinh": Entry("arcsinh.Arcsinh", "for signed data with two heavy tails"),
    "sinh-arcsinh": Entry("sinh_arcsinh.SinhArcsinh", "fits skew and the weight of both tails"),
    "zscore": Entry("zscore.ZScore", "(x - mean)/std, for Gaussian or scarce data"),
    "robust": Entry("robust.Robust", "(x - median)/IQR, which outliers do not move"),
    "minmax": Entry("minmax.MinMax", "from 0 to 1 on the fitted data"),
    "winsorize": Entry("winsorize.Winsorize", "merges the outer 1% at each end, or the share p"),
    "quantile": Entry(
        "quantile.ranks.Quantile", "ranks, normal scores (output=normal) or bins (bins=N)"
    ),
}
AUTO, NONE = "auto", "none"
ABOUT = {name: entry.about for name, entry in TRANSFORMS.items()} | {
    AUTO: "whichever of these suits a model; auto:goal=normal aims at normality",
    NONE: "leave as it is, to override a glob",
}
