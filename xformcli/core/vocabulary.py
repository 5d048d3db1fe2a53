"""The words that options take, here so that `--help` can list them without the pipeline."""

INVALID_MODES = ("error", "missing", "clip")
DELIMITER_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
DEFAULT_MAX_DRIFT = 0.1
