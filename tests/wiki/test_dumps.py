import bz2
import gzip
import random
from itertools import pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from watchog.wiki import dumps, workers
from watchog.wiki.dumps import LINE_END, PAGE_END, split


def read_in_parts(path, record_end, part_bytes):
    problems = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dumps, "PART_BYTES", part_bytes)
        parts = list(split(path, record_end))
    return [chunk for part in parts for chunk in part.chunks(problems.append)], problems


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    st.lists(st.text("ab", max_size=30), max_size=12),
    st.lists(st.integers(1, 400), max_size=12),
    st.integers(40, 400),
)
def test_parts_hold_each_record_once_wherever_streams_end(tmp_path_factory, texts, ends, size):
    content = ("".join(f"<page>{text}</page>" for text in texts) + "</mediawiki>").encode()
    cuts = [0, *sorted(ends), None]
    path = tmp_path_factory.getbasetemp() / "streams.bz2"
    path.write_bytes(b"".join(bz2.compress(content[a:b]) for a, b in pairwise(cuts)))
    chunks, problems = read_in_parts(path, PAGE_END, size)
    assert (b"".join(chunks), problems) == (content, [])
    assert all(chunk.endswith((PAGE_END, b"</mediawiki>")) for chunk in chunks if chunk)


@pytest.fixture(scope="module")
def lines():
    rng = random.Random(0)
    return [rng.randbytes(40).hex().encode() + b"\n" for _ in range(12_000)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda content: bz2.compress(content, 1)])
def test_one_stream_is_cut_into_parts_too(tmp_path, lines, pack):
    (tmp_path / "dump").write_bytes(pack(b"".join(lines)))
    chunks, problems = read_in_parts(tmp_path / "dump", LINE_END, 200_000)
    assert (b"".join(chunks), problems) == (b"".join(lines), [])
    assert len(chunks) > 2


def test_damage_and_a_cut_cost_only_their_blocks(tmp_path, lines):
    packed = bz2.compress(b"".join(lines), 1)
    (tmp_path / "dump").write_bytes(packed[:200_000] + bytes(8) + packed[200_008:-100])
    chunks, problems = read_in_parts(tmp_path / "dump", LINE_END, 200_000)
    kept = b"".join(chunks).splitlines(keepends=True)
    [across_the_damage] = set(kept) - set(lines)
    assert b"\0" in across_the_damage
    assert len(kept) > 0.75 * len(lines)
    assert len(problems) == 2


@pytest.mark.parametrize("spoil", [b"", bytes(8), b"\xff" * 64])
def test_a_cut_or_damaged_gzip_file_keeps_its_start(tmp_path, lines, spoil):
    packed = gzip.compress(b"".join(lines), 1)
    rest = spoil and spoil + packed[400_000 + len(spoil) :]
    (tmp_path / "dump").write_bytes(packed[:400_000] + rest)
    chunks, problems = read_in_parts(tmp_path / "dump", LINE_END, 200_000)
    assert b"".join(chunks).startswith(b"".join(lines[:6000]))
    assert problems == ["its compressed data is damaged or cut short"]


def test_progress_tells_the_time_left(monkeypatch, caplog):
    caplog.set_level("INFO", "watchog")
    clock = iter([0, 5, 60])
    monkeypatch.setattr(workers, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    progress = workers.Progress("Reading", 400)
    progress.advance(10)
    progress.advance(90)
    assert caplog.messages == ["Reading: 25.0%, 0:03:00 left."]


def test_a_stream_with_a_damaged_start_is_reported(tmp_path, lines):
    first, second, third = (bz2.compress(b"".join(lines[n : n + 10])) for n in (0, 10, 20))
    (tmp_path / "dump").write_bytes(first + second.replace(b"1AY&SY", b"??????") + third)
    chunks, problems = read_in_parts(tmp_path / "dump", LINE_END, 200_000)
    assert b"".join(chunks).endswith(b"".join(lines[21:30]))
    assert b"".join(chunks).startswith(b"".join(lines[:10]))
    assert len(problems) == 1
