"""Connects a run's data to its training: the flags, the checks before it and the list after it."""

from pathlib import Path

from fairseq_curriculum.experiment.config.schema import Config
from fairseq_curriculum.experiment.data.counts import LineMap, line_numbers_name
from fairseq_curriculum.experiment.data.curriculum_flags import (
    corpus_weights,
    domain_flag,
    given_flags,
    needs_domain_sample,
)
from fairseq_curriculum.experiment.data.left_out import write_left_out
from fairseq_curriculum.experiment.data.starting_point import START_KEYS, data_bin_of
from fairseq_curriculum.experiment.execution.stage import Stage
from fairseq_curriculum.experiment.execution.workers import Job
from fairseq_curriculum.experiment.stages.binarise import Binarise
from fairseq_curriculum.experiment.stages.domain import DomainSample
from fairseq_curriculum.experiment.stages.text import TextStage
from fairseq_curriculum.experiment.training import checkpoint_files, recorder
from fairseq_curriculum.settings.keys import Flags
from fairseq_curriculum.translation.masking import TOKEN
from fairseq_curriculum.translation.metrics import tokenizer_for
from volt_plugin.databin.reader import DataBin, main_sides
from volt_plugin.support.atomic import write_text
from volt_plugin.support.errors import InputError
from volt_plugin.support.textio import read_lines
from volt_plugin.text.parts import split_kind
from volt_plugin.text.subword_marks import PIECES

LEFT_OUT = "left-out.tsv"
PENDING = "AUTO"  # In a dry run, for a value that an earlier stage has yet to give.
_SCORES = "scores.txt"
_TASK_KEYS = ("bpe_dropout", "init_embeddings", "stock_step", "deterministic")  # Stock lacks them.
# BLEU by characters cannot see a misplaced space, so the share of changed lines counts too.
_GOOD_BLEU, _FEW_LINES = 99.5, 0.1


class TrainingInputs:
    """What one run's training takes from its data. `given` are the config's flags for it."""

    def __init__(self, config: Config, data: Binarise) -> None:
        self._config, self._data = config, data
        self.given = given_flags(config)
        domain = str(self.given.get("curriculum_domain"))
        if split_kind(domain) == "test" and not data.text.is_adopted:
            raise InputError(
                "curriculum.domain: choosing training pairs by the test set would make its score "
                "too high; name valid, or other text of that domain"
            )
        self.needs: list[Stage] = []
        if needs_domain_sample(config.data, self.given):
            sample = DomainSample(data, self.given["curriculum_domain"])
            self.needs.append(data.domains.setdefault(sample.folder, sample))
            self.given["curriculum_domain"] = domain_flag(config.data, sample.folder)
        is_tempered = config.data.temperature and "curriculum_weights" in self.given
        self.settings = {"temperature": config.data.temperature} if is_tempered else {}

    def defaults(self, measures_bleu: bool) -> Flags:
        """Give the flags that the config may override."""
        is_ours = any(key.startswith("curriculum_") or key in _TASK_KEYS for key in self.given)
        flags: Flags = {"task": "translation_curriculum" if is_ours else "translation"}
        if is_ours and not any(key.startswith("curriculum_") for key in self.given):
            flags["bpe_dropout"] = 0.0  # Without any of its flags, the task would ask for T.
        flags["source_lang"], flags["target_lang"] = self._data.sides
        if self._config.data.bin:  # fairseq's defaults fail on train1 and valid1.
            flags.update(upsample_primary=1, ignore_unused_valid_subsets=True)
        if measures_bleu:
            flags["eval_bleu_remove_bpe"] = PIECES if self._data.marks() == PIECES else True
        return flags

    def flags(self, folder: Path) -> Flags:
        """Give the flags that replace the config's, for the training in `folder`."""
        flags: Flags = {}
        if self.settings:
            text, flags["curriculum_weights"] = self._data.text, PENDING
            if (record := text.read_record()) and record.is_finished:
                sizes = [corpus["pairs"] for corpus in text.counts().corpora()]
                flags["curriculum_weights"] = corpus_weights(self._config.data, sizes)
        if "curriculum_scores" in self.given and (folder / _SCORES).exists():
            flags["curriculum_scores"] = folder / _SCORES
        return flags

    def before_training(self, folder: Path, job: Job) -> None:
        config, text = self._config, self._data.text
        has_begun = (folder / checkpoint_files.LAST).exists()
        for key in START_KEYS:
            if config.train.get(key) and not has_begun:
                job.call(self._check_start, key)
        if text.preprocessing.tokenizer in ("moses", "fairseq") and not text.is_segmented:
            for warning in job.call(moses_warnings, text):
                job.reporter.say(f"warning: {warning}")
        if "scores" in config.curriculum and (text.folder / line_numbers_name("train")).exists():
            self._align_scores(folder)

    def _check_start(self, key: str) -> None:
        """Refuse a checkpoint to start from, unless it has our tokens under our ids."""
        from fairseq_curriculum.plugin import dictionaries
        from fairseq_curriculum.plugin.checkpoints import read_checkpoint

        checkpoint, data_bin = Path(str(self._config.train[key])).expanduser(), self._data.data_bin
        ours = (data_bin.symbols(data_bin.source), data_bin.symbols(data_bin.target))
        state, home = read_checkpoint(str(checkpoint)), data_bin_of(checkpoint)
        try:
            if home and (sides := main_sides(home)):  # The run may have been moved since.
                theirs = DataBin(home, *sides)
                symbols = (theirs.symbols(theirs.source), theirs.symbols(theirs.target))
                dictionaries.check_digests(checkpoint, dictionaries.digests(symbols), ours)
                return
            is_checked = dictionaries.check_dictionaries(checkpoint, state, ours)
        except InputError:
            raise InputError(
                f"train.{key}: {checkpoint} was trained with other dictionaries than this run's, "
                f"so its tokens would lose their meaning. Add vocab.from={home or 'ITS_DATA_BIN'}, "
                "or fine-tune a run with from=RUN"
            ) from None
        if not (is_checked or self._config.data.bin or "from" in self._config.vocab):
            raise InputError(
                f"train.{key}: cannot find the dictionaries of {checkpoint}, beside it or in the "
                "data-bin that it names; name its data-bin with vocab.from=DIR"
            )

    def _align_scores(self, folder: Path) -> None:
        """Write the user's scores without those of the pairs that the text stage removed."""
        from fairseq_curriculum.scoring.files import format_scores, read_scores

        lines = LineMap.of(self._data.text.folder)
        path = Path(str(self._config.curriculum["scores"])).expanduser()
        scores = lines.to_data_bin(read_scores(str(path), lines.total))
        write_text(folder / _SCORES, "".join(format_scores(scores)))

    def after_training(self, folder: Path, job: Job) -> None:
        if not (folder / recorder.LEFT_OUT).exists():
            return
        try:  # The model is trained, whatever has become of the corpora since.
            self._data.inputs.check_unchanged(self._data.text.settings)
            if count := job.call(self._list_left_out, folder):
                job.reporter.say(f"{count:,} pairs ended outside the pool; {LEFT_OUT} lists them")
        except InputError as error:
            job.reporter.say(f"warning: cannot write {LEFT_OUT}: {error}")

    def _list_left_out(self, folder: Path) -> int:
        text = self._data.text
        rows, lines = text.training_rows(), LineMap.of(text.folder)
        return write_left_out(folder / recorder.LEFT_OUT, rows, lines, folder / LEFT_OUT)


def moses_warnings(text: TextStage) -> list[str]:
    """Say what a perfect translation would score, where Moses cannot give the references back."""
    from sacrebleu.metrics import BLEU

    pairs = zip(read_lines(text.target("test")), read_lines(text.reference("test")), strict=True)
    by_target: dict[str, list[tuple[str, str]]] = {}
    for part in text.sets("test"):
        own = [next(pairs) for _ in range(part.lines)]
        plain = [pair for pair in own if not TOKEN.search(pair[0])]  # Placeholders come back whole.
        by_target.setdefault(part.direction.target, []).extend(plain)
    warnings = []
    for target, lines in by_target.items():
        words = text.tokenizer(target)
        perfect = [words.to_raw(line) for line, _ in lines]
        references = [line.lower() if words.lowercase else line for _, line in lines]
        changed = [(a, b) for a, b in zip(perfect, references, strict=True) if a != b]
        if not changed:
            continue
        metric = BLEU(tokenize=tokenizer_for(references), force=True, effective_order=True)
        bleu = metric.corpus_score(perfect, [references]).score
        if bleu < _GOOD_BLEU or len(changed) > _FEW_LINES * len(lines):
            wrong, right = min(changed, key=lambda pair: len(pair[1]))
            warnings.append(
                f"Moses cannot give {len(changed):,} of the {len(lines):,} {target} references "
                f"back as they were, so a perfect translation would score {bleu:.1f} BLEU: "
                f"{right[:60]!r} comes back as {wrong[:60]!r}. "
                "data.tokenizer=none with vocab.sentencepiece=true needs no tokeniser"
            )
    return warnings
