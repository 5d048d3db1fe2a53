"""Text to numbers and back: the one owner of decimal marks, signs and missing tokens."""

from xformcli.numbers.columns import Numbers
from xformcli.numbers.faults import notation_error, text_error
from xformcli.numbers.glance import mostly_text
from xformcli.numbers.reader import Foreknown, NumberReader, first_blocks
from xformcli.numbers.spelling import COMMA, PERCENT, POINT, Style, Unit, is_number, is_word
