"""The rules of translating, with engines whose behaviour each test chooses."""

import json
import random
import re
import shutil
import unicodedata
from pathlib import Path

import pytest
from commands import ROOT
from marked_up_lines import VALUES, assert_placeholders_kept, marked_up

from fairseq_curriculum.translation import translator as module
from fairseq_curriculum.translation.description import Description, TextTraits, unicode_form_of
from fairseq_curriculum.translation.engines import Hypothesis
from fairseq_curriculum.translation.masking import TOKEN, Teacher, mask_pair
from fairseq_curriculum.translation.model_folder import (
    ModelFolder,
    is_own_file,
    measured,
    open_folder,
    read_description,
)
from volt_plugin import InputError
from volt_plugin.text.placeholders import find_placeholders
from volt_plugin.text.tokenizer import Tokenizer

SAMPLES = ROOT / "tests/samples"
DESCRIBED = Description(
    source_name="de",
    target_name="en",
    directions=[{"source": "de", "target": "en"}],
    segmentation="words",
    text=TextTraits(has_placeholder_tokens=True),
)


class Scripted:
    """Answers each input with the texts that `answer` gives, and notes what it was asked."""

    def __init__(self, answer):
        self.answer, self.inputs, self.limits = answer, [], []

    def search(self, batch, limit, beam, guided):
        self.inputs += map(" ".join, batch)
        self.limits.append(limit)
        beams = [
            [text.split() for text in self.answer(" ".join(tokens))[:beam]] for tokens in batch
        ]
        return [[Hypothesis(one[:limit], -1.0, len(one) >= limit) for one in b] for b in beams]


@pytest.fixture
def scripted(tmp_path, monkeypatch):
    def load(answer=lambda text: [text], dictionary="a 1\n", **fields):
        for name in DESCRIBED.dictionaries:
            (tmp_path / name).write_text(dictionary, encoding="utf-8")
        engine = Scripted(answer)
        monkeypatch.setattr(module, "load_engine", lambda _: engine)
        return module.Translator(ModelFolder(DESCRIBED.changed(**fields), tmp_path, Path())), engine

    return load


@pytest.mark.parametrize(
    "text",
    [
        *VALUES[:10],
        *VALUES[11:],
        *(
            "%%",
            "%@",
            "%lld",
            "%-8.3f",
            "%PRODUCT%",
            "{}",
            "{0:.2f}",
            "{n!r}",
            "{{ a.b }}",
            "$HOME",
        ),
        *("{n, plural, one {# day} other {# days}}", "<0>", "</s>", '<img alt="a > b" src=x>'),
    ],
)
def test_each_kind_is_found_whole(text):
    for line in (text, f"Siehe ({text}), bitte.", f"Es ist {text}.", f"请看{text}。"):
        assert [one.text for one in find_placeholders(line)] == [text]


@pytest.mark.parametrize(
    "line",
    [
        *(
            "50% off",
            "100%ig",
            "eine 5 %ige Lösung",
            "5 % der Zeit",
            "50%-a",
            "yüzde %50",
            "$5 US$",
        ),
        *(
            "a < b",
            "a<b and c>d",
            "x <- y",
            "<3 :-) ;-} >_<",
            "{a b}",
            "@home",
            "<unk>",
            "C:\\temp",
        ),
    ],
)
def test_ordinary_text_is_no_placeholder(line):
    assert find_placeholders(line) == []


def test_both_sides_of_a_pair_get_the_same_token_for_the_same_thing():
    assert mask_pair("<b>{0}</b> von <i>a</i> {1}", "{1}: <i>a</i> of <b>{0}</b>") == (
        "➊ von ➀ a ➁ ➋",
        "➋ : ➀ a ➁ of ➊",
    )
    assert mask_pair("www.a.de/de", "see www.a.de/en") == ("➊", "see ➊")
    assert mask_pair("a %s", "a") == ("a %s", "a")
    assert mask_pair("a [[x]]", "[[x]] b", [r"\[\[\w+\]\]"]) == ("a ➊", "➊ b")


@pytest.mark.parametrize("kind", ["moses", "fairseq", "pretokenized"])
def test_tokens_survive_moses_and_lower_casing(kind):
    words, (line, _) = Tokenizer(kind, True, "en"), mask_pair(*['Go, "%s"-{a}. <b>X</b>'] * 2)
    tokens = [word for word in words.from_raw(line).split() if TOKEN.search(word)]
    assert tokens == TOKEN.findall(words.to_raw(words.from_raw(line))) == list("➊➋➀➁")


def test_teaching_puts_tokens_at_words_that_translate_each_other():
    chance = random.Random(1)
    sources = [chance.sample(range(40), 6) for _ in range(2000)]
    pairs = [(" ".join(f"s{n}" for n in s), " ".join(f"t{n}" for n in s[::-1])) for s in sources]
    teacher = Teacher(pairs, len(pairs))
    taught = [teacher.teach(*pair, number) for number, pair in enumerate(pairs)]
    changed = [new for new, old in zip(taught, pairs, strict=True) if new != old]
    assert 0.1 < len(changed) / len(pairs) < 0.2
    assert len({token for source, _ in changed for token in TOKEN.findall(source)}) == 10
    for source, target in changed:
        assert sorted(source.replace("s", "t").split()) == sorted(target.split())
    wrapped = [(re.search("➀ s(\\d+) ➁", source), target) for source, target in changed]
    alike = [f"➀ t{word[1]} ➁" in target for word, target in wrapped if word]
    assert sum(alike) > 0.7 * len(alike) > 20  # The rest lie between two single tags.


@pytest.mark.parametrize("has_tokens", [True, False])
def test_placeholders_come_through_whatever_a_model_writes(scripted, has_tokens):
    chance = random.Random(has_tokens)
    junk = ["➊", "➋", "➀", "➃", "%s", "<b>", "</i>", "{", "}", "{{", "}}", "%", "$", "<", ">", "."]
    junk += ["www.", "http://", "x@y.org", '"', "漢", "s", "<a", "href="]

    def garble(text):
        words = [word for word in text.split() if chance.random() < 0.85]
        words += chance.choices(junk, k=chance.choice([0, 1, 6]))
        if chance.random() < 0.7:
            chance.shuffle(words)
        return ["".join(word + chance.choice("   " + "\0").strip("\0") for word in words)]

    translator, _ = scripted(garble, text=TextTraits(has_placeholder_tokens=has_tokens))
    lines = [marked_up("Das ist gut. Wir sehen es dort! Ja", chance) for _ in range(400)]
    translations = translator.translate(line for line, _ in lines)
    for translation, (line, placeholders) in zip(translations, lines, strict=True):
        assert_placeholders_kept(translation, placeholders)
        found = (sorted(one.text for one in find_placeholders(x)) for x in (line, translation))
        assert next(found) == next(found)


@pytest.mark.parametrize(
    "line",
    [
        'Die Datei "%s" (%d Bytes) fehlt: {a}{b}, {c}-Wert.',
        "<p>Ein <b>sehr <i>guter</i></b> Tag.</p><p>Noch einer,<br>bitte.</p>",
        "<b>Eins ist da. Zwei</b> auch: https://example.org/a.",
        "%s: %d%%",
        "点击<b>保存</b>按钮。再见{name}。",
        " ".join(f"Wert {{{number}}}," for number in range(30)),
    ],
)
def test_a_model_that_copies_gives_the_line_back(scripted, line):
    translator, _ = scripted()
    assert translator.translate([line]) == [line]
    assert translator.counts.repaired == 0


@pytest.mark.parametrize(
    ("line", "beam", "expected", "repaired"),
    [
        ("{a} öffnen.", ["Open ➊ ."], "Open {a}.", 0),
        ("{a} von {b}", ["➋ 's ➊"], "{b}'s {a}", 0),
        ("Datei „%s“ fehlt", ['No " ➊ " here'], 'No "%s" here', 0),
        ("点击<b>保存</b>按钮", ["Click ➀ Save ➁ now"], "Click <b>Save</b> now", 0),
        ("Hallo {name}, du", ["你好 ➊ ，你"], "你好{name}，你", 0),
        ("<b>a</b> und <i>b</i>", ["➂ y ➃ and ➀ x ➁"], "<i>y</i> and <b>x</b>", 0),
        ("Es ist %s", ["It is", "It's ➊"], "It's %s", 0),
        ("Es ist %s", [*["It is"] * 9, "It's ➊"], "It's %s", 0),
        (r"Fehler:\nzu viel\nEnde", ["Error: ➊ too much ➋ End"], r"Error:\ntoo much\nEnd", 0),
        ("5% mehr", ["%5 daha"], "%5 daha", 0),
        ("Es ist %s.", ["It is."], "It is %s.", 1),
        ("{a} hat heute {b}", ["➊ has ➊ today"], "{a} has {b} today", 1),
        ("%s hat %d", ["➋ has ➊"], "%s has %d", 1),
        ("Ein <b>Tag</b> da", ["A ➁ day ➀ here"], "A <b>day</b> here", 1),
        ("Guten Tag", ["Good %s day ➊"], "Good day", 1),
    ],
)
def test_the_model_places_and_the_repair_is_counted(scripted, line, beam, expected, repaired):
    translator, _ = scripted(lambda _: beam)
    assert (translator.translate([line]), translator.counts.repaired) == ([expected], repaired)


def test_a_model_without_tokens_gets_a_second_try_without_the_placeholders(scripted):
    answers = {
        "Siehe www.a.de hier": "See ww.ade here",
        "Siehe hier": "See here",
        "Ja %s": "%s yes",
    }
    translator, _ = scripted(lambda text: [answers[text]], text=TextTraits())
    assert translator.translate(["Siehe www.a.de hier", "Ja %s"]) == ["See www.a.de here", "%s yes"]
    assert translator.counts.notes() == ["placeholders were repaired in 1 of 2 lines"]


def test_own_patterns_count_and_false_turns_all_off(scripted):
    translator, engine = scripted(placeholders=[r"\[\[\w+\]\]"])
    assert translator.translate(["Der [[x]] %s"]) == ["Der [[x]] %s"]
    assert engine.inputs == ["Der ➊ ➋"]
    translator, engine = scripted(lambda _: ["No %d"], placeholders=None)
    assert translator.translate(["Der %s </s> da"]) == ["No %d"]
    assert engine.inputs[0].startswith("Der %s ")
    assert "</s>" not in engine.inputs[0].split()


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Weber kam am 3. Mai, z.B. mit dem Bus.", "Er ging!", "Was nun?"],
        ["Das ist Nummer 5.", "Die ist gut."],
        ["1. Der Anhang wird ersetzt."],
    ],
)
def test_a_line_is_translated_sentence_by_sentence(scripted, sentences):
    translator, engine = scripted()
    assert translator.translate([" ".join(sentences)]) == [" ".join(sentences)]
    assert sorted(engine.inputs) == sorted(sentences)


def test_sentences_are_joined_as_the_targets_script_does(scripted):
    translator, _ = scripted(lambda _: ["你好。"])
    assert translator.translate(["Hallo. Guten Tag."]) == ["你好。你好。"]
    translator, _ = scripted(lambda _: ["Hello."])
    assert translator.translate(["你好。再见！"]) == ["Hello. Hello."]
    translator, _ = scripted(lambda _: ["Hello."], text=TextTraits(is_sentences=False))
    assert translator.translate(["你好。再见！"]) == ["Hello."]


def test_a_long_translation_gets_room_and_a_loop_does_not(scripted):
    long = " ".join(f"w{number}" for number in range(200))
    translator, engine = scripted(lambda text: [long if text == "a" else "b " * 999])
    assert translator.translate(["a", "b"]) == [long, " ".join("b" * 64)]
    assert (engine.limits, translator.counts.cut) == ([64, 128, 256], 1)
    translator, _ = scripted(lambda _: [long], generate={"max_len_a": 1, "max_len_b": 1})
    assert translator.translate(["a", "a a a"]) == ["w0 w1 w2", "w0 w1 w2 w3 w4"]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_text_is_given_the_form_of_the_training_text(scripted, form):
    word, nukta = unicodedata.normalize(form, "grün"), "\u09df"
    assert unicode_form_of({word: 5, "a": 90}) == form
    traits = TextTraits(unicode_form=form)
    translator, engine = scripted(dictionary=f"{word} 5\n{nukta} 9\n", text=traits)
    translator.translate(unicodedata.normalize(one, f"grün {nukta}") for one in ("NFC", "NFD"))
    assert engine.inputs == [f"{word} {nukta}"] * 2


@pytest.mark.parametrize(
    ("lines", "traits"),
    [
        (["Ein Hund.", "Zwei. Drei.", "Vier ➊ ."], TextTraits(has_placeholder_tokens=True)),
        (["Ein Hund. Er läuft.", "Zwei. Drei.", "Vier."], TextTraits(is_sentences=False)),
    ],
)
def test_the_training_text_shows_how_to_translate(scripted, tmp_path, lines, traits):
    scripted()
    (tmp_path / "train.de").write_text("\n".join(lines), encoding="utf-8")
    assert measured(DESCRIBED, tmp_path, tmp_path).text == traits


def test_stored_descriptions_of_every_format_open(tmp_path):
    bundle = read_description(SAMPLES / "bundle-1")
    assert (bundle.tokenizer("xx"), bundle.search.max_len_b) == (Tokenizer("moses", True, "xx"), 3)
    assert Description.from_stored(json.loads(bundle.dumps()), Path()) == bundle
    stored = json.loads((SAMPLES / "bundle-1/bundle.json").read_bytes())
    stored.update(generate={"max_len_a": 2, "max_len_b": 30}, moses_as_spelt=True)
    stored["directions"][0]["source"] = "eng"
    first = Description.from_stored(stored, Path())
    assert (first.generate, first.tokenizer("eng").language) == ({}, "und")
    run = read_description(SAMPLES / "run-folder-1")
    assert (run.sides, run.generate, run.placeholders) == (
        ("ana", "agg"),
        {"beam": 4, "cpu": True},
        [],
    )


def test_a_runs_description_names_no_code_and_its_inputs_are_known(tmp_path):
    run = shutil.copytree(SAMPLES / "run-folder-1", tmp_path / "run")
    (run / "data-bin").symlink_to(next(run.glob("stages/binarise-*")))
    (run / "stages/index.json").write_text(json.dumps({"inputs": {__file__: {}}}))
    paths = (Path(__file__), run / "results.json", ROOT / "README.md")
    assert [is_own_file(run, path) for path in paths] == [True, True, False]
    (run / "description.json").write_text(DESCRIBED.changed(generate={"user_dir": "."}).dumps())
    with pytest.raises(InputError, match="user_dir imports code"):
        open_folder(run)
