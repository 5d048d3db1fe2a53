"""The sizes past which input is refused. docs/files.md lists them for users."""

ROW_BYTES = 16 << 20
COLUMNS = 50_000
SKIPPED_LINES = 100_000
HEADER_ROWS = 100
FOOTER_LINES = 1000
REPORT_COLUMNS = 200
BINS = 10_000
GROUPS = 50_000
GROUP_FITS = 1_000_000
RULES_BYTES = 16 << 20
PARAMS_BYTES = 200 << 20
# Parsed JSON takes far more memory than its text when it is all brackets.
PARAMS_CONTAINERS = 8_000_000
