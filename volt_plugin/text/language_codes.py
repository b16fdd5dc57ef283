"""One language under all its names: en, en-US, eng, eng_Latn and English."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import Any, NamedTuple

from volt_plugin.support.errors import InputError

_NO_LANGUAGE = {"src", "tgt", "trg", "und"}  # ISO has given these to languages, but users have not.
_LONGEST_NAME = 40
# A locale of Unix, such as de_DE.UTF-8 or sr@latin, or one of Trados's codes, such as PL-01.
_LOCALE = re.compile(
    r"([a-z]{2,3})(?:[-_](\w\w))?(?:[.-](?:utf-?8|iso[\d-]+))?(?:[@-](latin|cyrillic|euro))?"
)


class Variety(NamedTuple):
    """A language, with the script and the territory that its name gives."""

    language: str
    script: str | None  # As named, or else the usual one.
    territory: str | None
    is_narrowed: bool  # Whether the name says more than the language.


def language_code(name: str) -> str | None:
    """The shortest code, as tools that have rules for a language know it.

    >>> language_code("eng_Latn"), language_code("Deutsch"), language_code("source")
    ('en', 'de', None)
    """
    found = variety(name)
    return found.language if found else None


def is_well_known(name: str) -> bool:
    """Whether the name is a widely known language's.

    Most words of three letters, and `label` too, are some small language's name.
    """
    found = variety(name)
    return found is not None and (len(found.language) == 2 or found.is_narrowed or _has_data(found))


def _has_data(found: Variety) -> bool:
    from langcodes import Language

    return Language.get(found.language).has_name_data()


def same_language(one: str, other: str) -> bool:
    """Whether the names may mean one language: pt is pt_BR and pt_PT, but those two differ."""
    if _spelling(one) == _spelling(other):
        return True
    a, b = variety(one), variety(other)
    if not (a and b) or a.language != b.language:
        return False
    if not (a.is_narrowed and b.is_narrowed):
        return True
    return a.script == b.script and len({a.territory, b.territory} - {None}) < 2


def same_variety(one: str, other: str) -> bool:
    """Whether the names mean exactly the same: en is eng, eng_Latn and English, but not en_GB."""
    if _spelling(one) == _spelling(other):
        return True
    a, b = variety(one), variety(other)
    return bool(a and b and a[:3] == b[:3])


def find_language(wanted: str, names: Iterable[str]) -> str | None:
    """The one of `names` that is nearest to `wanted`, if any means the same language."""
    names = list(dict.fromkeys(names))
    if spelt_alike := [name for name in names if _spelling(name) == _spelling(wanted)]:
        return wanted if wanted in spelt_alike else spelt_alike[0]
    found = [name for name in names if same_language(name, wanted)]
    found = [name for name in found if same_variety(name, wanted)] or found
    if len(found) > 1:
        raise InputError(
            f"{wanted} could be {' or '.join(found)}; give the language as one of them"
        )
    return found[0] if found else None


def target_tag(language: str) -> str:
    """The token before a source sentence that tells a model which language to write."""
    return f"<2{''.join(language.split())}>"


@lru_cache(maxsize=4096)
def variety(name: str) -> Variety | None:
    """The variety that a code or a name means, if any."""
    spelling = _spelling(name).removesuffix("-xx")  # mBART's en_XX has no territory.
    if len(spelling) > _LONGEST_NAME or spelling in _NO_LANGUAGE:
        return None
    from langcodes import Language, tag_is_valid  # As slow to import as `volt` is to start.

    tag = spelling if tag_is_valid(spelling) else _tag_of_name(spelling.split("-"))
    tag = tag or _tag_of_locale(spelling)
    if not tag or not (found := Language.get(tag).prefer_macrolanguage()).language:
        return None
    language = "nb" if found.language == "no" else found.language
    is_narrowed = bool(found.script or found.territory)
    return Variety(language, found.maximize().script, found.territory, is_narrowed)


def _spelling(name: str) -> str:
    return re.sub(r"[\s_(),-]+", "-", name.casefold()).strip("-")


def _tag_of_locale(spelling: str) -> str | None:
    """The tag of a code whose later parts are not standard, so that the first one decides."""
    from langcodes import tag_is_valid

    if not (match := _LOCALE.fullmatch(spelling)) or not tag_is_valid(match[1]):
        return None
    language, second, modifier = match.groups()
    territory = second if second and tag_is_valid(f"{language}-{second}") else None
    if second and not territory and tag_is_valid(second) and spelling != "no-ny":
        return None  # de-en is a pair of languages.
    script = {"latin": "Latn", "cyrillic": "Cyrl"}.get(modifier)
    return "-".join(filter(None, [language, script, territory]))


def _tag_of_name(words: list[str]) -> str | None:
    """The tag of "Deutsch", "Brazilian Portuguese" or "Chinese (Simplified)"."""
    if tag := _code_of("language", words):
        return tag
    language, rest = _code_of("language", words[:1]), words[1:]
    narrower = _code_of("script", rest) or _code_of("territory", rest)
    if rest in (["us"], ["uk"]):
        narrower = rest[0]
    return f"{language}-{narrower}" if language and narrower and "-" not in language else None


def _code_of(kind: str, words: list[str]) -> str | None:
    # `langcodes.find` would take any sentence that begins with a language's name.
    found = _names(kind).get(" ".join(words).encode(errors="replace").decode())
    return found[0].decode() if found else None


@cache
def _names(kind: str) -> Any:
    from language_data.names import load_trie
    from language_data.util import data_filename

    return load_trie(data_filename(f"trie/und/name_to_{kind}.marisa"))
