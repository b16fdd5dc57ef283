"""Writes settings as command-line flags, runs fairseq's commands, and explains their errors."""

import errno
import importlib
import json
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from volt_plugin.support.errors import InputError

USER_DIR = str(Path(__file__).parent)
REFUSAL = "fairseq-curriculum: error: "  # How the plugin begins its last words.
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_INVERTED = ("left_pad_source",)  # fairseq's flag of this name turns the setting off.


def as_arguments(flags: Mapping[str, Any], repeated: Sequence[str] = ()) -> list[str]:
    """The words of a command line that set these flags.

    True is a bare flag and false is none. A list is joined by commas unless it is `repeated`.
    """
    words = []
    for key, value in flags.items():
        flag = "--" + key.replace("_", "-")
        for item in value if key in repeated and isinstance(value, list) else [value]:
            if isinstance(item, bool):
                words += [flag] if item != (key in _INVERTED) else []
            elif item is not None:
                text = _as_text(item)
                words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return words


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_as_text, value))
    return json.dumps(value) if isinstance(value, dict) else str(value)


def run_fairseq(command: Sequence[str]) -> None:
    """Calls the entry point of `fairseq-NAME` in this process."""
    module = importlib.import_module(command[0].replace("fairseq-", "fairseq_cli."))
    own, sys.argv = sys.argv, list(command)
    try:
        module.cli_main()
    finally:
        sys.argv = own  # Our plugins tell by it whether they serve a command or a caller.


def explain(error: BaseException, log: Path | None = None) -> str:
    """The cause, in one line, of whatever a command raised."""
    see_log = f"; see {log}" if log else ""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, SystemExit):  # How fairseq and the plugin refuse bad input.
        cause = str(error).removeprefix(REFUSAL)
        return f"ended with status {cause}{see_log}" if cause.isdecimal() else cause
    inner: BaseException | None = error
    while inner:  # torch reports a failed write as a RuntimeError of its own.
        if log and isinstance(inner, OSError) and inner.errno in _NO_ROOM:
            return f"{log.parent}: {inner.strerror}; make room and start again"
        inner = inner.__context__
    cause = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {cause}{see_log}"
