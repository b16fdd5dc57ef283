import bz2
import gzip
import lzma
import sys
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import seeded, synthetic_lines

from volt_plugin.support import textio
from volt_plugin.support.errors import InputError
from volt_plugin.support.textio import Block, read_blocks, read_lines
from volt_plugin.text.counting import WordCounts, combine, count_blocks

TEXT = "".join(line + "\n" for line in synthetic_lines(2000, 1))
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


def count_words(path, threads=None):
    return count_blocks(read_blocks(path), threads=threads)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(textio, "BLOCK_BYTES", 37)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("threads", [1, 3])
def test_counts_do_not_depend_on_blocks_or_threads(tmp_path, threads):
    (tmp_path / "text").write_bytes(TEXT.encode())
    counts = count_words(tmp_path / "text", threads=threads)
    assert counts.to_dict() == Counter(TEXT.split())
    assert (counts.lines, counts.words) == (2000, len(TEXT.split()))
    assert counts.characters == len("".join(TEXT.split()))


def test_words_that_differ_only_late_or_in_length_are_told_apart():
    words = ["\0" * before + "a" * middle + "\0" * after
             for before in range(35) for middle in (0, 1) for after in range(35)]  # fmt: skip
    text = " ".join(words) + "\n"
    counts = count_blocks([Block("text", 1, 1, text.encode())] * 2, threads=2)
    assert counts.to_dict() == Counter(text.split() * 2)


def test_white_space_is_pythons_for_every_character(tmp_path):
    characters = (chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000)
    text = "".join(c + ("x " if ord(c) % 100 == 0 else "x") for c in characters)
    (tmp_path / "text").write_bytes(text.encode())
    counts = count_words(tmp_path / "text")
    assert counts.to_dict() == Counter(text.split())
    assert counts.lines == 2


@seeded
@given(
    st.lists(
        st.sampled_from(b"\0 a\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe1\xed\xf0\xf4\xf5"), max_size=5
    )
)
def test_utf8_is_what_python_accepts(values):
    data = bytes(values)
    blocks = [Block("text", 7, 2, b"a\n" + data + b"\n")]
    try:
        expected = Counter(["a", *data.decode().split()])
    except UnicodeDecodeError:
        with pytest.raises(InputError, match="text, line 8: the text is not UTF-8"):
            count_blocks(blocks, threads=1)
    else:
        assert count_blocks(blocks, threads=1).to_dict() == expected


@pytest.mark.usefixtures("small_blocks")
def test_the_first_fault_is_the_one_reported(tmp_path):
    (tmp_path / "text").write_bytes(TEXT.encode() + b"caf\xe9\n" * 500)
    with pytest.raises(InputError, match="line 2001: the text is not UTF-8"):
        count_words(tmp_path / "text", threads=3)


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (b"", []),
        (b"\xef\xbb\xbf", []),
        (b"BZh9 is no archive", ["BZh9 is no archive"]),
        (b"\xef\xbb\xbfa\r\n\r\nb", ["a", "", "b"]),
        ("a\rb\u2028c\fd\x85e\n".encode(), ["a\rb\u2028c\fd\x85e"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*is read as one line")
def test_only_a_line_feed_ends_a_line(tmp_path, data, lines):
    (tmp_path / "text").write_bytes(data)
    assert list(read_lines(tmp_path / "text")) == lines
    assert count_words(tmp_path / "text").lines == len(lines)


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_an_archive_is_read_whole_or_refused(tmp_path, suffix):
    path, packed = tmp_path / f"text.{suffix}", COMPRESSORS[suffix](TEXT.encode())
    path.write_bytes(packed * 2)
    assert count_words(path).to_dict() == Counter(TEXT.split() * 2)
    flipped = packed[:500] + bytes([packed[500] ^ 1]) + packed[501:]
    for damaged in (packed[: len(packed) // 2], packed[:-1], packed[:8], flipped):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=f"text.{suffix}: the file is truncated or damaged"):
            count_words(path)


@pytest.mark.parametrize(
    ("unit", "limit", "what"), [(b"a", 1 << 20, "word"), (b"a ", 16 << 20, "line")]
)
def test_limits_on_length(tmp_path, unit, limit, what):
    longest = b"first\n" + unit * (limit // len(unit))
    (tmp_path / "text").write_bytes(longest + b"\n")
    assert count_words(tmp_path / "text").lines == 2
    (tmp_path / "text").write_bytes(longest + b"a\n")
    with pytest.raises(InputError, match=f"line 2: .* {what} is longer than the limit"):
        count_words(tmp_path / "text")


def test_a_sentence_is_a_line_that_holds_a_word():
    counts = count_blocks([Block("text", 1, 4, " a\n\n\xa0\t\r\n\u3000語\n".encode())] * 2)
    assert (counts.lines, counts.sentences, combine([counts] * 2, [1, 9]).sentences) == (8, 4, 8)


def test_a_weighted_sum_loses_no_word():
    parts = [WordCounts.from_dict({"a": 10, "b": 1}), WordCounts.from_dict({"a": 1, "c": 2**33})]
    assert combine(parts, [0.26, 2]).to_dict() == {"a": 5, "b": 1, "c": 2**34}
    assert combine(parts).to_dict() == {"a": 11, "b": 1, "c": 2**33}


@pytest.mark.parametrize("name", ["corpus.tgz", "corpus.tar.gz", "corpus.TAR", "corpus.zip"])
def test_an_archive_of_files_is_not_taken_for_text(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(b"train.de\0\0\0ein Satz\n"))
    with pytest.raises(InputError, match=f"{name}: is an archive of files"):
        list(read_lines(tmp_path / name))
