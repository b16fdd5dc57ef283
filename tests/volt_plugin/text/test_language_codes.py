"""One language under all its names, and lengths in any script."""

import pytest
from commands import corpus, run
from made_up_text import sentences, write_lines

from volt_plugin import search
from volt_plugin.support.textio import read_lines
from volt_plugin.text.language_codes import find_language, same_language
from volt_plugin.text.lengths import length_in_words
from volt_plugin.text.tokenizer import Tokenizer

ENGLISH = ["en", "EN", "en-US", "en_XX", "eng", "eng_Latn", "English", "English (UK)"]


@pytest.mark.parametrize("name", ENGLISH)
def test_moses_has_its_rules_under_every_name(name):
    assert same_language(name, "en")
    assert Tokenizer("moses", False, name).from_raw("It isn't.") == "It isn 't ."


@pytest.mark.parametrize(
    ("wanted", "names", "found"),
    [
        ("zh_TW", ["zho_Hans", "zho_Hant"], "zho_Hant"),
        ("zh_CN", ["Chinese (Traditional)"], None),
        ("pt_BR", ["pt-PT"], None),
        ("pt_BR", ["pt", "Brazilian Portuguese"], "Brazilian Portuguese"),
        ("en", ["eng_GB", "eng"], "eng"),
        ("ar", ["arb_Arab"], "arb_Arab"),
        ("no", ["nob", "nno"], "nob"),
        ("sc", ["src"], None),
        ("code", ["CODE"], "CODE"),
    ],
)
def test_the_nearest_name_is_found(wanted, names, found):
    assert find_language(wanted, names) == found


def test_a_search_pools_the_names_of_one_language(tmp_path):
    files = [write_lines(tmp_path / f"a.{name}", sentences(5)) for name in ("en", "de", "eng")]
    rows = search(files).report["languages"]
    assert [(row["name"], row["lines"]) for row in rows] == [("en", 10), ("de", 5)]


def test_plain_files_under_plain_codes_load_no_table_of_languages(tmp_path):
    for name in ("de", "en"):
        write_lines(tmp_path / f"a.{name}", sentences(5))
    command = ("volt", "prepare", "-s", "de", "-t", "en", "--trainpref", "a")
    imports = run(*command, cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "language_codes" in imports
    assert "langcodes" not in imports


def test_spaced_text_is_as_long_as_its_words():
    for line in ["", "a , b", "Ελλάδα  και\u3000мир", "나는 학생 입니다", "猫 が 寝 る"]:
        assert length_in_words(line) == len(line.split())
    assert length_in_words("我用iPhone打电话。") == pytest.approx(5 * 0.6 + 1)


@pytest.mark.parametrize("language", ["jpn", "zho_CN", "tha", "khm", "lao", "mya", "bod"])
def test_true_translations_have_like_lengths_in_any_script(language):
    files = (corpus("ntrex-128") / f"train.{name}.gz" for name in ("eng", language))
    lengths = list(zip(*(map(length_in_words, read_lines(file)) for file in files), strict=True))
    assert sum(max(pair) > 3 * min(pair) for pair in lengths) < 0.01 * len(lengths)
