"""The labels that mark a line as a total or a note. Both Python and Arrow read these patterns."""

_SUMS = "totals?|sums?|totale|totaal|summe|gesamt\\w*|insgesamt|suma"
_FOREIGN = "итого|Итого|合计|合計|总计|小计"
TOTAL = (
    rf"(?i)^\W*(((grand|sub|overall|column)[ -]?)?({_SUMS})\b|(all|overall|mean|average)\W*$)"
    rf"|\b(sub-?)?totals?\W*$|^({_FOREIGN})"
)
CERTAIN_TOTAL = r"(?i)\b(grand |sub-?)totals?\W*$"
NOTE = (
    r"(?i)^\s*([#*]+ |©|\(\d+ rows?|(data )?(source|note|quelle|fuente|fonte|footnote)s?\s*:"
    r"|(generated|exported|downloaded|last updated|copyright|printed|retrieved)"
    r"\b(.*:|( on| at| by| from|:)? ?\d))"
)
