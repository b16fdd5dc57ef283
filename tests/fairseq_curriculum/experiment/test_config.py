"""Configs as people write them, and configs that are out to do harm."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairseq_curriculum.experiment.config import study
from fairseq_curriculum.stock_commands import as_arguments, run_fairseq
from volt_plugin.support.errors import InputError

DATA = "data: {source: de, target: en, dir: corpus}\n"


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides):
        (tmp_path / "mine.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return study.load(str(tmp_path / "mine.yaml"), overrides)

    return load


def only(experiment):
    (run,) = experiment.runs
    return run.config


CLEAN = DATA + "train:\n  lr: 0.001\n  max_update: 10000\n  fp16: true\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.rstrip(),
        f"---\n{CLEAN}\n\n---\n",
        DATA + "Train: {LR: 1e-3, --max-update: 1E+4, fp16: Yes}",
        DATA + "train.lr: '0.001'\ntrain.max_update: 10_000\ntrain: {fp16: TRUE}",
        DATA + "train: {<<: &shared {lr: 1, fp16: on}, lr: .001, max_update: 010000}",
    ],
)
def test_other_spellings_mean_the_same(load, text):
    config = only(load(text))
    assert config.train == {"lr": 0.001, "max_update": 10000, "fp16": True}
    assert type(config.train["max_update"]) is int
    assert config == only(load(CLEAN))


def test_text_stays_text(load):
    config = only(load("data: {source: no, target: on, dir: 1e3}", "out=my runs/#1"))
    assert (config.data.source, config.data.target, config.data.dir) == (["no"], "on", "1e3")
    assert config.out == "my runs/#1"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
TOWER = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("trian: {}", "line 2: unknown key trian; did you mean train?"),
        (
            "data.tokeniser: moses",
            "line 2: unknown key data.tokeniser; did you mean data.tokenizer?",
        ),
        ("study: {seed: [1]}", "did you mean study.seeds?"),
        ("study.variants: {a: {avrage: 2}}", "line 2: unknown key avrage; did you mean average?"),
        ("study.variants: {a: {out: b}}", "out is the same for a whole study"),
        ("study: {variants: {plain: {}}, baseline: plane}", "did you mean plain?"),
        ("study: {seeds: [1, 1]}", "give each seed and value once"),
        ("train:\n  lr: 0,5", "line 3: train.lr: the comma in 0,5 is ambiguous"),
        ("train.max_update: 10,000", "the comma in 10,000"),
        ("data.max_ratio: 1,5", "the comma in 1,5"),
        ("seed: 1.5", "seed must be a whole number from 0 to 2,147,483,647, not '1.5'"),
        ("resources.cpu_ranks: 1e9", "from 1 to 1,024"),
        ("data.columns: [2, 2]", "data.columns must be the source's and the target's"),
        ("name: a\x1a", "holds the control character U+001A"),
        ("average: -1", "at least 0"),
        ("data.tokenizer: spacy", "must be none or moses or pretokenized"),
        ("train: fast", "train must be a section"),
        ("seed: 1\nseed: 2", "line 3: seed is given twice"),
        ("train: {max-tokens: 1, max_tokens: 2}", "given twice"),
        ("train:\n\tlr: 1", "line 3: not YAML: found character (a tab; use spaces)"),
        ("seed: 1\n---\nseed: 2", "several YAML documents"),
        ("name: !!python/object/apply:os.getpid []", "configs have no tags"),
        ("out: ${env:HOME}", "no interpolation"),
        ("extends: mine.yaml", "extends itself"),
        ("extends: dmeo", "neither a file nor a recipe; did you mean demo?"),
        ("format: 3\nnew_key: 1", "newer format"),
        ("data.target: ../en", "is no language code"),
        ("data.download.files: [{url: 'file:///corpus'}]", "not an http or https address"),
        ("out: a:b", "colon"),
        ("a: &a [*a]", "*a is not defined above"),
        pytest.param("#" * 300_000, "at most 256 KiB", id="size"),
        pytest.param("a: " + "[" * 100_000, "nested at most 20 deep", id="nesting"),
        pytest.param("a." * 400 + "a: 1", "nested at most 20 deep", id="dots"),
        pytest.param(TOWER, "nested at most 20 deep", id="aliased-nesting"),
        pytest.param(BOMB, "at most 20,000 values", id="aliases"),
        pytest.param(f"extends: {['demo'] * 99}", "at most 50 files", id="parents"),
        pytest.param(
            f"study: {{seeds: {[*range(99)]}, grid: {{average: {[*range(99)]}}}}}",
            "between 1 and 2,000 runs",
            id="runs",
        ),
    ],
)
def test_a_fault_is_named(load, text, message):
    with pytest.raises(InputError) as raised:
        load(DATA + text)
    assert message in str(raised.value)


def test_text_that_is_not_utf8_is_refused(load):
    with pytest.raises(InputError, match="line 2: the text is not UTF-8"):
        load(f"{DATA}name: Käte".encode("latin-1"))


def test_only_the_command_line_can_name_code_to_import(load):
    config = only(load(DATA + "train.user_dir: theirs", "train.user-dir=mine"))
    assert config.train == {"user_dir": "mine"}


def test_layers_merge_in_order_and_null_removes(load, tmp_path):
    (tmp_path / "parent.yaml").write_text("extends: demo\nout: theirs\ntrain: {lr: 2, dropout: 3}")
    text = "extends: parent\ntrain: {dropout: 4, clip_norm: null}"
    config = only(load(text, "train.max-tokens=5", "curriculum=off"))
    assert [config.train[key] for key in ("lr", "dropout", "max_tokens")] == [2, 4, 5]
    assert config.train["arch"] == "transformer"
    assert "clip_norm" not in config.train
    assert (config.curriculum, config.out) == ({}, "runs/mine")


def test_a_study_is_variants_by_grid_by_seeds(load):
    text = """
curriculum.steps: 5
study:
  seeds: [3, 4]
  grid: {vocab.merges: [10, 20]}
  variants:
    plain: {curriculum: null}
    c0-0.5: {curriculum.c0: 0.5}
    as-it-is:
"""
    runs = load(DATA + text, "curriculum.steps=7", "study.variants.plain.average=2").runs
    assert len(runs) == 12
    configs = {run.label: run.config for run in runs}
    plain, other = configs["plain+merges-20/seed4"], configs["c0-0.5+merges-10/seed3"]
    assert (plain.curriculum, plain.average, plain.vocab, plain.seed) == ({}, 2, {"merges": 20}, 4)
    assert other.curriculum == {"steps": 7, "c0": 0.5}
    assert {run.sweep for run in runs} == {"plain", "c0-0.5", "as-it-is"}


@pytest.mark.parametrize("name", ["plain", "control", "c0-0.5"])
def test_the_command_line_changes_a_variant_or_adds_one(load, name):
    text = DATA + "study.variants: {plain: {}, no.curriculum: {average: 2}}"
    runs = load(text, f"study.variants.{name}.curriculum.difficulty=random").runs
    found = {run.variant: run.config.curriculum for run in runs}
    assert found == {"plain": {}, "no.curriculum": {}, name: {"difficulty": "random"}}


def test_a_variants_name_cannot_leave_the_folder(load):
    (run,) = load(DATA + "study.variants: {../../up: {}}").runs
    assert len(run.place.parts) == 2
    assert ".." not in run.place.parts


def test_a_single_run_with_auto_gets_a_baseline(load):
    baseline, run = load(DATA + "curriculum: {steps: auto}").runs
    assert (baseline.label, baseline.config.curriculum) == ("baseline", {})
    assert run.baseline == baseline.config


def test_flags_are_spelled_as_fairseq_reads_them():
    flags = {"a_b": True, "c": False, "d": [0.9, 0.98], "e": {"beam": 1}, "f": -1e-7}
    assert as_arguments(flags) == ["--a-b", "--d", "0.9,0.98", "--e", '{"beam": 1}', "--f=-1e-07"]
    assert as_arguments({"left_pad_source": True}) == []
    assert as_arguments({"left_pad_source": False}) == ["--left-pad-source"]


def test_a_command_of_fairseq_leaves_its_callers_arguments_alone(capsys):
    before = list(sys.argv)
    with pytest.raises(SystemExit):
        run_fairseq(["fairseq-preprocess", "--help"])
    assert "--trainpref" in capsys.readouterr().out
    assert sys.argv == before


WORDS = "data train study variants grid seeds extends name out source download files published"
KEYS = st.sampled_from([*WORDS.split(), "curriculum", "steps", "<<", "vocab.merges", "format"])
TREES = st.recursive(
    st.sampled_from(["1", "auto", "null", "x", "[]", "-1e999"]),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.tuples(KEYS, inner).map(lambda pair: "{{{}: {}}}".format(*pair))
    ),
    max_leaves=5,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(KEYS, min_size=1, max_size=3), TREES)
def test_any_config_is_read_or_refused_with_a_message(tmp_path_factory, keys, value):
    path = tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_text(f"{DATA}{'.'.join(keys)}: {value}")
    try:
        outcome = study.load(str(path), []).runs
    except InputError as error:
        outcome = str(error)
    assert outcome
