"""The tutorial's commands as they are printed, on synthetic text and with a few updates."""

from experiments import lines_of, results, splits, write_lines
from guides import follow

SHRINK = {
    "max_update: 600": "max_update: 8\n  eval_bleu: false",
    "beam: 2": "beam: 1, max_len_b: 8",
}


def test_the_tutorial_goes_from_a_noisy_corpus_to_an_exported_model(tmp_path):
    for split, pairs in splits(train=2000).items():
        for language, lines in zip(("de", "en"), zip(*pairs, strict=True), strict=True):
            write_lines(tmp_path / "corpus" / f"{split}.{language}", lines)
    done = follow("tutorial", tmp_path, shrink=SHRINK, skip=["curl"])

    assert "Just outside it" in done.stdout
    rows = lines_of(tmp_path / "runs/noisy/left-out.tsv")[1:]
    left_out = {int(row.split("\t")[1]) for row in rows if not row.endswith("\trank")}
    spoilt = {line for line in range(1, 2001) if line % 10 in (0, 7, 8, 9)}
    assert len(left_out ^ spoilt) < 0.1 * 2000
    assert results(tmp_path / "runs/noisy")["has_curriculum"]
    assert not results(tmp_path / "runs/plain")["has_curriculum"]
    assert (tmp_path / "comparison/compare.html").is_file()
    assert (tmp_path / "runs/noisy/vocab/report.html").is_file()
    assert (
        results(tmp_path / "runs/noisy")["signature"] in (tmp_path / "model/README.md").read_text()
    )
