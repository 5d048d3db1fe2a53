"""The labels that mark a line as a total or a note. Both Python and Arrow read these patterns."""

_SUMS = "totals?|sums?|totale|totaal|totalt|summe|gesamt\\w*|insgesamt|suma"
_SUMS += "|razem|celkem|toplam|ensemble"
_KINDS = "grand|sub|overall|column"
_WHOLES = "all( \\w+)?|overall|mean|average"
_FOREIGN = "итого|Итого|合计|合計|总计|小计"
_CREDITS = "source|note|quelle|fuente|fonte|footnote"
_STAMPS = "generated|exported|downloaded|last updated|copyright|printed|retrieved"

TOTAL = (
    rf"(?i)^\W*((({_KINDS})[ -]?)?({_SUMS})\b|({_WHOLES})\W*$)"
    rf"|\b(sub-?)?totals?\W*$|^({_FOREIGN})"
)
CERTAIN_TOTAL = r"(?i)\b(grand |sub-?)totals?\W*$"
NOTE = (
    rf"(?i)^[ \t\r\n]*([#*]+ |©|\(\d+ rows?|(data )?({_CREDITS})s?[ \t]*:"
    rf"|({_STAMPS})\b(.*:|( on| at| by| from|:)? ?\d))"
)

# How the labels begin or end, if with a letter. A look at two bytes spares most cells a regex.
STARTS = {
    word[:2].encode()
    for words in (_SUMS, _KINDS, _WHOLES, _CREDITS, _STAMPS, "data")
    for word in words.split("|")
}
ENDS = {b"al", b"ls"}
