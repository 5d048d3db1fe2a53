"""What a user asks for: rules, matched to columns and decided against a survey."""

from xformcli.plan.matching import match_columns, named_columns
from xformcli.plan.plan import Choice, Plan, make_plan
from xformcli.plan.rules import Request, StepRequest, parse_fill, parse_step, parse_transform
from xformcli.plan.survey import Key, Survey
