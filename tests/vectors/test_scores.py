from math import e

import numpy as np
import pytest

from benchmarks.suggest_columns import score
from watchog.headers import header_key
from watchog.table import Table
from watchog.vectors.index import NO_NAME, Headers
from watchog.vectors.search import match_columns, union_score
from watchog.vectors.suggest import TEMPERATURE, vote_weights


def test_the_closest_pair_is_matched_first_and_a_column_only_once():
    cosines = np.array([[0.8, 0.7, 0.0, 0.1], [0.9, 0.6, 0.0, 0.2], [0.85, 0.1, 0.4, 0.3]])
    pairs = match_columns(cosines)
    assert pairs == [(0, 1), (1, 0)]
    assert union_score(cosines, pairs) == pytest.approx(1.6 / 3.5)


def test_a_vote_falls_by_e_for_each_temperature_of_distance():
    weights = vote_weights(np.array([500.0, 500 - TEMPERATURE]))
    assert weights == pytest.approx([e / (e + 1), 1 / (e + 1)])


def test_spellings_share_a_name_and_placeholders_have_none():
    assert header_key("Writer(s)") == header_key("writer ( s )") != header_key("writer")
    assert header_key("%") != header_key("#")
    assert {header_key(header) for header in ("", " ", "col1", "Unnamed: 0", "7")} == {""}


def test_a_name_is_spelled_the_commonest_way_and_counts_once_a_table():
    headers = Headers(["ZIP", "Zip", "col1", "Zip", "City"], owners=np.array([0, 0, 0, 1, 1]))
    assert headers.spellings == ["Zip", "City"]
    assert headers.names.tolist() == [0, NO_NAME, NO_NAME, 0, 1]


def test_ranking_scores():
    query = Table("q", [[]], ["given"], types={0: ["a", "b", "c"]})
    ranking = ["given", "x", "rare", "a", "y", "b"]
    scores = score(ranking, query, known={"given", "a", "b", "c", "x", "y"})
    # Hits at 2 and 4 of three answers. Gain: (0.6309 + 0.4307) / (1 + 0.6309 + 0.5).
    assert scores == pytest.approx((1 / 3, 0.5, 0.4982), abs=1e-4)
