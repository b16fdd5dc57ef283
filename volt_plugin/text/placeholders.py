"""Finds placeholders: the parts of a line that a translation must repeat byte for byte."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

from volt_plugin.support.errors import InputError

Kind = Literal["format", "tag", "address", "own"]

# Letters of scripts with spaces, in either Unicode form. Chinese or Thai may touch an address.
_LETTER = r"A-Za-z0-9_\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u058f\u1e00-\u1fff"
_NAME = r"[\w\u0300-\u036f.$@#\[\]-]{1,80}"
_IN_URL = r"""[^\s<>"()\[\]\u00ab\u00bb\u0e00-\u109f\u2010-\U0010ffff]"""
_URL_PART = rf"(?:{_IN_URL}|\({_IN_URL}{{0,200}}\)|\[{_IN_URL}{{0,200}}\])"
_ATTRIBUTE = r"""\s+[\w:.@-]+(?:\s*=\s*(?:\\?"[^"]*"|\\?'[^']*'|[^\s"'<>]+))?"""

_FORMATS = (
    # ICU's plurals and choices are kept whole, with the text inside them.
    r"\{\s*\w+\s*,\s*(?:plural|select|selectordinal)\s*,(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}",
    r"\{\{\{[^{}]{1,200}\}\}\}|\$?\{\{[^{}]{1,200}\}\}|\{%[^{}]{1,200}%\}",  # Templates.
    r"[$%#]\{[^{}]{1,200}\}|\{ \$[\w-]+ \}",  # ${x}, Ruby and Fluent.
    rf"\{{(?:{_NAME}(?:![rsa])?)?(?::[^{{}}]{{1,40}}|,-?\d+(?::[^{{}}]+)?"
    r"|, ?(?:number|date|time)\b[^{}]*)?\}",  # Python, .NET and Java.
    r"(?<![A-Za-z0-9$])\$(?:[A-Za-z_][A-Za-z0-9_]+\$?|\(\w+\))",  # $HOME and $(name).
    r"%%|%#@\w+@",
    # printf and strftime. After a number, the sign is a percentage, as in "50%-a".
    r"(?:(?<!\d)|(?<=%\d))%(?:\d+\$|\(\w+\)|<\w+>)?[-+#0]*(?:\d+|\*)?(?:\.(?:\d+|\*))?"
    r"(?:hh|ll|[hlLqjzt])?(?:@|[A-Za-z](?![A-Za-z]))",
    r"%(?:\d+\$|\(\w+\))[-+#0]*\d*(?:\.\d+)?[A-Za-z]",  # Such as the start of %1$dms.
    r"(?<!\d)(?<!\d\s)%[A-Za-z_][A-Za-z0-9_]+(?:%(?![A-Za-z0-9(]))?",  # %PRODUCT and %name%.
    r"%L?[1-9](?![.,]?\d)",  # Qt. Turkish writes a percentage as %50.
    r"\\n|\\[rt](?![a-z])",
)
_KINDS: dict[Kind, str] = {
    # Attributes without any "=" are more likely text, as in "a<b and c>d".
    "tag": rf"(?!<unk>)</?(?:[A-Za-z][\w:.-]*|\d+)(?:(?=[^<>]*=)(?:{_ATTRIBUTE})+)?\s*/?>"
    r"|<!--.{0,500}?-->",
    "address": rf"(?<![A-Za-z0-9])(?i:[a-z][a-z0-9+]{{1,15}}://|www\.|mailto:){_URL_PART}+"
    r"(?<![.,;:!?'*])"
    rf"|(?<![{_LETTER}])[{_LETTER}][{_LETTER}.+-]{{0,63}}@(?:[{_LETTER}-]+\.)+[{_LETTER}]{{2,}}",
    "format": "|".join(_FORMATS),
}
# These take long to compile, so that waits until a line needs them.
_BUILT_IN = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items())
_SIGN = re.compile(r"[%{<$@\\]|://|[wW]{3}\.|mailto:")  # Most lines have none, and this is quick.


class Placeholder(NamedTuple):
    """A placeholder, and where it stands in its line."""

    text: str
    start: int
    end: int
    kind: Kind


def find_placeholders(line: str, patterns: Sequence[str] = ()) -> list[Placeholder]:
    """The line's format strings, inline tags, URLs and e-mail addresses, from left to right.

    `patterns` are further regular expressions. Of two matches that overlap, the one that starts
    first counts, and then the longer.

    >>> [found.text for found in find_placeholders("50% off for <b>{name}</b>")]
    ['<b>', '{name}', '</b>']
    """
    matches = []
    if _SIGN.search(line):
        for match in compile_pattern(_BUILT_IN).finditer(line):
            kind = next(kind for kind in _KINDS if kind == match.lastgroup)
            matches.append(Placeholder(match[0], *match.span(), kind))
    if not patterns:
        return matches
    for pattern in patterns:
        own = compile_pattern(pattern).finditer(line)
        matches += [Placeholder(one[0], *one.span(), "own") for one in own if one[0].strip()]
    found: list[Placeholder] = []
    for one in sorted(matches, key=lambda one: (one.start, -one.end)):
        if not found or one.start >= found[-1].end:
            found.append(one)
    return found


def without_placeholders(line: str, replacement: str = " ") -> str:
    """The line with `replacement` in the place of each built-in kind of placeholder."""
    if not _SIGN.search(line):
        return line
    return compile_pattern(_BUILT_IN).sub(lambda _: replacement, line)


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern of placeholders once, or raise an `InputError` that says what is wrong."""
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        raise InputError(f"the placeholder {pattern!r} is no regular expression: {error}") from None
    if compiled.fullmatch(""):
        raise InputError(f"the placeholder {pattern!r} also matches no text at all")
    return compiled
