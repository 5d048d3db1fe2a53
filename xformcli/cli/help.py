"""The end of a help page: the registries, and examples."""

from collections.abc import Iterable, Mapping

from xformcli.missing import STRATEGIES
from xformcli.transforms import ABOUT

ABOUT_STRATEGIES = {name: strategy.about for name, strategy in STRATEGIES.items()}


def epilog(*examples: str, registries: bool = False) -> str:
    sections = [_section("Examples", examples)]
    if registries:
        sections[:0] = [
            _section("Transforms (-t)", _aligned(ABOUT)),
            _section("Strategies for missing values (-m)", _aligned(ABOUT_STRATEGIES)),
        ]
    return "\n\n".join(sections)


def _aligned(about: Mapping[str, str]) -> Iterable[str]:
    return (f"{name:<14}{sentence}" for name, sentence in about.items())


def _section(title: str, lines: Iterable[str]) -> str:
    # \b keeps click from rewrapping the paragraph.
    return "\n  ".join([f"\b\n{title}:", *lines])
