"""The result of a fit, and its JSON file."""

from xformcli.params.csv_facts import EITHER_MARK, CellType, CsvFacts
from xformcli.params.model import Column, Fit, GroupKey, Params
from xformcli.params.profile import Profile
