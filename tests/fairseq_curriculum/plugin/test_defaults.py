"""One flag is enough: the schedule comes from the difficulty, the scores and the run's length."""

import logging
from pathlib import Path

import curriculum_oracle as oracle
import numpy as np
import pytest
from training import Dry, dry_refusal, sentence_pairs, write_data_bin

from fairseq_curriculum.plugin import TranslationCurriculumTask
from fairseq_curriculum.scoring.difficulty import DIFFICULTIES, Defaults, Difficulty, Filter

PAIRS = sentence_pairs(200)
LENGTHS = np.array([len(source.split()) for source, _ in PAIRS])
IS_PADDED = np.array([target.endswith(". .") for _, target in PAIRS])


def padded(corpus):
    return corpus.target.lengths - corpus.source.lengths - 1


def longer(corpus, sample):
    """Than the sample's longest sentence, on whichever side it has."""
    return corpus.source.lengths - (sample.source or sample.target).lengths.max()


@pytest.fixture(autouse=True)
def difficulties(monkeypatch):
    """Shaped like `noise` and `domain`, with answers that are known."""
    shrinking = Defaults(steps=0.5, competence="geometric")
    veto = Difficulty(padded, filter=Filter(is_veto=True, reasons=((0, "padded"),)))
    monkeypatch.setitem(DIFFICULTIES, "veto", veto)
    like = Difficulty(longer, reads="domain", filter=Filter(defaults=shrinking))
    monkeypatch.setitem(DIFFICULTIES, "like", like)


@pytest.fixture
def data(tmp_path):
    samples = {"valid": [("s1 " * 5, "t1")], "mine": [("s1", "t1 " * 8)]}
    write_data_bin(tmp_path / "bin", train=PAIRS, **samples)
    for file in (tmp_path / "bin").glob("mine.*.xx.*"):
        file.unlink()
    return tmp_path / "bin"


def pool_sizes(run, updates):
    return [(run.draw(1), run.task.curriculum_record()["pool_size"])[1] for _ in range(updates)]


def schedule(run):
    found = run.task._curriculum.schedule
    return found.form, found.c0, found.c1, found.steps


def test_a_veto_alone_is_a_fixed_filter_in_passes(data, caplog):
    caplog.set_level(logging.INFO)
    run = Dry(data, difficulty="veto")
    counts = np.bincount(np.concatenate(run.draw(50)), minlength=200)
    assert not counts[IS_PADDED].any()
    assert np.ptp(counts[~IS_PADDED]) <= 1 < counts[~IS_PADDED].min()
    assert run.task.left_out_lines().tolist() == np.flatnonzero(IS_PADDED).tolist()
    _, scores, reasons = run.task.left_out_pairs()
    assert (set(scores), set(reasons)) == ({1}, {"padded"})
    assert f"leaves out {IS_PADDED.sum()} of 200 pairs" in caplog.text
    assert f"by reason: padded {IS_PADDED.mean():.1%}" in caplog.text
    assert "WARNING" not in caplog.text
    assert schedule(Dry(data, difficulty="veto", c1="0.4", steps=9))[1:3] == (0.4, 0.4)
    assert "is fixed, so T and the competence have no effect" in caplog.text


def longer_than(monkeypatch, words):
    """Makes `veto` reject the sources of over so many words, on the schedule of `noise`."""
    own = Filter(is_veto=True, defaults=DIFFICULTIES["noise"].defaults)
    entry = Difficulty(lambda corpus: corpus.source.lengths - words, filter=own)
    monkeypatch.setitem(DIFFICULTIES, "veto", entry)
    return words >= LENGTHS


@pytest.mark.parametrize("words", [8, 17, 99])
def test_a_short_run_trains_on_the_core_and_a_long_one_narrows_to_it(data, monkeypatch, words):
    kept = longer_than(monkeypatch, words).mean()
    core = pytest.approx(kept - min(1 - kept, 0.25) * kept, abs=1 / 200)
    assert schedule(Dry(data, difficulty="veto", max_update=5))[1:3] == (core, core)
    run = Dry(data, difficulty="veto", max_update=300)
    form, c0, c1, steps = schedule(run)
    assert (form, c0, c1) == ("linear", kept, core)
    assert LENGTHS[np.concatenate(run.draw(steps))].max() <= words
    passes = len(np.concatenate(run.draw(300 - steps))) / len(oracle.pool(LENGTHS.tolist(), c1))
    assert passes == pytest.approx(4, abs=0.5)


def test_a_given_share_or_a_run_with_no_end_does_without_the_core(data, monkeypatch):
    kept = longer_than(monkeypatch, 17).mean()
    for flags, shares in [
        ({"max_update": 0}, (kept, kept)),
        ({"max_update": 300, "c1": "auto"}, (kept, kept)),
        ({"max_update": 300, "c1": "0.5"}, (0.5, 0.5)),
        ({"max_update": 5, "c0": 1}, (1, kept)),
    ]:
        assert schedule(Dry(data, difficulty="veto", **flags))[1:3] == shares


def test_a_clean_group_keeps_its_pairs_beside_a_noisy_one(tmp_path, monkeypatch):
    is_kept = longer_than(monkeypatch, 17)
    clean = [pair for pair, keep in zip(PAIRS, is_kept, strict=True) if keep]
    data = write_data_bin(tmp_path, train=PAIRS, train1=clean)
    left_out = Dry(data, difficulty="veto", groups="0,1", max_update=5).task.left_out_lines()
    assert np.count_nonzero(~is_kept) < len(left_out)
    assert left_out.max() < len(PAIRS)


@pytest.fixture
def domains_schedule(monkeypatch):
    passes = Defaults(steps=None, last_passes=10, competence="geometric")
    like = Difficulty(longer, reads="domain", filter=Filter(defaults=passes))
    monkeypatch.setitem(DIFFICULTIES, "like", like)


@pytest.mark.parametrize("flags", [{}, {"c1": "0.8"}, {"update_freq": [2]}])
def test_a_long_run_shrinks_until_ten_passes_over_the_domain_are_left(
    data, domains_schedule, flags
):
    run = Dry(data, difficulty="like", max_update=300, **flags)
    form, c0, c1, steps = schedule(run)
    assert (form, c0) == ("geometric", 1)
    run.draw(steps)
    drawn = np.concatenate(run.draw(300 - steps))
    pool = oracle.pool(LENGTHS.tolist(), c1)
    assert set(drawn) == set(pool)
    slots, freq = len(run.iterator), flags.get("update_freq", [1])[0]
    batches_per_update = slots / -(-slots // freq)  # A dry run draws only the first.
    assert batches_per_update * len(drawn) / len(pool) == pytest.approx(10, abs=0.5)


def test_a_restart_with_other_batches_keeps_that_t(data, domains_schedule):
    first = Dry(data, difficulty="like", max_update=300)
    first.draw(3)
    second = Dry(data, difficulty="like", max_update=300, update_freq=[4])
    assert schedule(second)[3] > schedule(first)[3]
    second.iterator.load_state_dict(first.iterator.state_dict())
    assert schedule(second) == schedule(first)


def test_a_train_step_that_never_calls_ours_gets_the_due_batch(data):
    class Own(TranslationCurriculumTask):
        def train_step(self, sample, *args, **kwargs):
            return sample["id"].tolist(), 1, {}

    run = Dry(data, task=Own, difficulty="length", steps=10)
    sample = next(run.iterator.next_epoch_itr())
    early, late = (run.task.train_step(sample, None, None, None, update_num=t)[0] for t in (0, 9))
    assert LENGTHS[early].max() == 1 < LENGTHS[late].max()


def test_the_shares_of_a_list_come_from_its_members_scores(data):
    clean, short = (~IS_PADDED).mean(), (LENGTHS <= 5).mean()
    both = (~IS_PADDED & (LENGTHS <= 5)).mean()
    for difficulty, expected in [
        ("like", ("geometric", 1, short, 50)),
        ("veto,like", ("geometric", clean, both, 50)),
        ("like, veto", ("geometric", clean, both, 50)),
        ("veto,length", ("sqrt", 0.01, clean, 25)),
    ]:
        run = Dry(data, max_update=100, difficulty=difficulty)
        assert schedule(run) == expected
        assert run.task.curriculum_record()["steps"] == expected[-1]
    assert "T is missing" in dry_refusal(data, difficulty="veto,length")


def test_the_pool_shrinks_to_the_pairs_like_a_sample_with_one_side(data):
    run = Dry(data, difficulty="like", domain="mine", max_update=20)
    last = (LENGTHS <= 8).mean()
    expected = [len(oracle.pool(LENGTHS.tolist(), last ** min(t / 10, 1))) for t in range(12)]
    assert pool_sizes(run, 12) == expected
    assert LENGTHS[np.concatenate(run.draw(9))].max() == 8
    # Another sample is other scores, though the first are on disk.
    assert schedule(Dry(data, difficulty="like"))[2] == (LENGTHS <= 5).mean()
    assert len(list(data.glob("curriculum-scores/like-1-*.npy"))) == 2
    for domain, message in [("law", "no .*law.xx-yy.xx or .yy"), ("mine,valid", "names 2 splits")]:
        with pytest.raises(SystemExit, match=message):
            Dry(data, difficulty="like", domain=domain).draw(1)


def test_a_run_that_goes_on_keeps_its_t_unless_the_curriculum_changes(data, caplog):
    first = Dry(data, difficulty="like", max_update=20)
    first.draw(3)
    for difficulty, steps in [("like", 10), ("veto,like", 200)]:
        assert "the curriculum changes" not in caplog.text
        second = Dry(data, difficulty=difficulty, max_update=400)
        second.iterator.load_state_dict(first.iterator.state_dict())
        assert schedule(second)[3] == steps


def test_a_checkpoint_from_before_the_validation_defaults_keeps_its_own(data, caplog):
    flags = {"competence": "validation", "validate_interval_updates": 5, "max_update": 100}
    state = Dry(data, c0=0.01, **flags).iterator.state_dict()
    for key in ("defaults", "default_steps", "scorers", "drawn"):
        del state["curriculum"][key]
    state["curriculum"]["format"] = 1
    del state["curriculum"]["flags"]["curriculum_c1"]
    for _ in range(2):
        run = Dry(data, **flags)
        run.iterator.load_state_dict(state)
        assert schedule(run) == ("validation", 0.01, 1, 0)
        state = run.iterator.state_dict()
    assert "WARNING" not in caplog.text


def state_of_format_1(run):
    """The state of a run of 40 updates, as the last release saved it."""
    run.draw(3)
    state = run.iterator.state_dict()
    own = state["curriculum"]
    del own["default_steps"], own["scorers"], own["flags"]["curriculum_encoder"]
    stored = {"c0": "auto", "c1": "auto", "steps": 0.25, "last_passes": None, "competence": "sqrt"}
    own.update(format=1, run_updates=40, defaults=stored)
    return state


def renew_veto(monkeypatch):
    """Another scorer and another schedule, as a release may bring."""
    own = Filter(version=2, is_veto=True, defaults=Defaults(c0=1.0, competence="linear"))
    longest = Difficulty(lambda corpus: corpus.source.lengths - 15, filter=own)
    monkeypatch.setitem(DIFFICULTIES, "veto", longest)


def test_a_begun_run_keeps_its_schedule_and_its_scores_or_stops(tmp_path, monkeypatch, caplog):
    pairs = sentence_pairs(600)
    data = write_data_bin(tmp_path, train=pairs[:550], train1=pairs[550:])
    flags = {"difficulty": "veto", "weights": "1,1:8", "max_update": 40}
    state = state_of_format_1(Dry(data, **flags))
    padded_lines = [n for n, (_, target) in enumerate(pairs) if target.endswith(". .")]
    renew_veto(monkeypatch)
    assert schedule(Dry(data, **flags))[:2] == ("linear", 1)
    for _ in range(2):
        run = Dry(data, **flags)
        run.iterator.load_state_dict(state)
        assert run.task.left_out_lines().tolist() == padded_lines
        assert run.task._curriculum.schedule.weight_steps == 10
        state = run.iterator.state_dict()
    assert "WARNING" not in caplog.text
    (kept,) = data.glob("curriculum-scores/veto-1-*.npy")
    kept.unlink()
    run = Dry(data, **flags)
    run.iterator.load_state_dict(state)
    with pytest.raises(SystemExit, match=f"{kept.name} is gone"):
        run.draw(1)


def test_a_begun_run_that_was_too_small_to_score_keeps_every_pair(data, monkeypatch):
    state = state_of_format_1(Dry(data, difficulty="veto"))
    next(data.glob("curriculum-scores/*.npy")).unlink()
    renew_veto(monkeypatch)
    run = Dry(data, difficulty="veto")
    run.iterator.load_state_dict(state)
    assert pool_sizes(run, 1) == [200]


def test_a_difficultys_input_file_is_part_of_its_kept_scores(data, tmp_path, monkeypatch):
    def longer_than(corpus, path):
        return corpus.source.lengths - int(Path(path).read_text())

    own = Difficulty(longer_than, reads="encoder", filter=Filter(is_veto=True))
    monkeypatch.setitem(DIFFICULTIES, "limit", own)
    for limit in (5, 9):
        (tmp_path / "limit").write_text(str(limit))
        run = Dry(data, difficulty="limit", encoder=str(tmp_path / "limit"))
        assert pool_sizes(run, 1) == [(limit >= LENGTHS).sum()]


def test_a_curriculum_that_is_over_as_training_starts_says_why(data, tmp_path, caplog):
    def warning(update, state=None, **flags):
        caplog.clear()
        run = Dry(data, steps=10, **flags)
        if state:
            run.iterator.load_state_dict(state)
        run.update = update
        run.draw(12)
        return caplog.text.partition("already over as training starts: ")[2], run

    assert "at update 10 and T is 10" in warning(10)[0]
    assert warning(10, c0=1)[0] == ""
    text, run = warning(3)
    assert text == ""
    assert warning(15, run.iterator.state_dict())[0] == ""  # It has run its course.
    (scores := tmp_path / "scores").write_text("1\n" * 200)
    assert "scores are equal" in warning(0, difficulty="file", scores=str(scores))[0]
