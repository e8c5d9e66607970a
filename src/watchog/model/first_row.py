"""Settling a first row that the reader could not place: does it name the columns, or is it data?

A record that is taken for the header is printed and stored wherever headers are. So the row
stays a header only where the evidence is for that.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import sqrt
from statistics import fmean

import numpy as np

from watchog.model.scorer import Scorer, built_in_scorer
from watchog.table import Table, present_values

_SURELY_HEADER, _SURELY_RECORD = 0.5, -1.5
_NOTE = "a possible header, which is read as data (--header-row says where the header is)"
_COMPARED_VALUES = 40
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\dA-Z_]*")
_IDENTIFIER = re.compile(r"_?[^\W\d_]+([_.][^\W_]+)+|[a-z]{2,}([A-Z][a-z]+|ID)+")
_PLAIN_NAME = re.compile(r"[^\d=:@]{0,40}\d{0,2}[^\d=:@]{0,12}:?")
_NAMING_WORDS = frozenset(
    """
    account action activity addr address age agency album alias amount answer area artist
    attribute author balance birth birthday body branch brand business campaign capital category
    channel city class client club code col color colour column comment company condition contact
    content continent cost count country county course created currency customer date day
    definition department dept desc description destination detail device diagnosis director
    district division dob doctor domain email employee employer entity ethnicity event field file
    first firstname format from fullname gender genre grade group header host iban id industry
    input institution item job key keyword kind label lang language last lastname level link
    location login mail make manager manufacturer member message method mobile model month name
    nationality no note num number occupation order org organisation organization origin output
    owner parent password path patient person phone place player position postcode price priority
    product project province publisher qty quantity question race rank rating reason ref reference
    region religion remark result role salary school score section sector segment sentence service
    sex site size sku source species ssn stage state status street subject summary supplier
    surname symbol table tag target task team tel term text time title token topic total town type
    unit url user username value variable vendor version website word year zip zone
    adresse art bemerkung beruf beschreibung bezeichnung datum firma gruppe kategorie kunde land
    nachname ort plz stadt strasse straße titel typ vorname
    catégorie commune département libellé libelle métier nom pays prenom prénom région titre ville
    apellido categoria categoría ciudad codigo código correo descripcion descripción direccion
    dirección estado municipio nombre pais país provincia tipo
    cidade città cognome comune descricao descrição descrizione endereço indirizzo nome paese
    adres gemeente imię kraj miasto naam namn navn nazwa nazwisko omschrijving plaats stad
    адрес город имя название страна фамилия 住所 名前 名称 地址 城市 姓名 氏名 이름 주소
    """.split()  # noqa: SIM905
)


def settle_first_rows(tables: Sequence[Table], built_in: Scorer | None = None) -> list[Table]:
    """The tables, with each header in doubt either confirmed or put back as the first record.

    Whatever model annotates, the built-in one settles, so that a file always has the same headers.
    Give its scorer where that is loaded already.
    """
    rows = {n: table.headers or [] for n, table in enumerate(tables) if table.header_in_doubt}
    values = {n: [present_values(x)[:_COMPARED_VALUES] for x in tables[n].columns] for n in rows}
    evidence = {n: _evidence_of_header(row, values[n], [0] * len(row)) for n, row in rows.items()}
    # The model can only add to the evidence, so it is not asked where there is enough.
    if unsure := [n for n in rows if evidence[n] <= _SURELY_HEADER]:
        asked = [rows[n] for n in unsure], [values[n] for n in unsure]
        mismatches = _type_mismatches(*asked, built_in or built_in_scorer())
        for n, its in zip(unsure, mismatches, strict=True):
            evidence[n] = _evidence_of_header(rows[n], values[n], its)
    return [_settle(x, evidence[n]) if n in evidence else x for n, x in enumerate(tables)]


def _settle(table: Table, evidence: float) -> Table:
    if evidence > _SURELY_HEADER:
        return replace(table, header_in_doubt=False)
    note = [_NOTE] if evidence > _SURELY_RECORD else []
    return replace(table.with_headers_as_data(), skipped=table.skipped + note)


def _evidence_of_header(row: list[str], values: list[list[str]], mismatches: list[float]) -> float:
    """Roughly the log-odds that the row names the columns."""
    if len(row) == 1 and not values[0]:
        # A file of one word is more often a secret than an empty table.
        return 1.0 if set(_words(row[0]) or [""]) <= _NAMING_WORDS and _is_plain(row[0]) else 0.0
    cells = zip(row, values, mismatches, strict=True)
    votes = [_vote(cell, below, mismatch) for cell, below, mismatch in cells if cell]
    # The cells of one row are far from independent witnesses.
    return sum(votes) / sqrt(len(votes) or 1)


def _vote(cell: str, values: list[str], type_mismatch: float) -> float:
    """One cell's evidence. The weights are those of a logistic regression, rounded."""

    def share(test: Callable[[str], bool]) -> float:
        return fmean(map(test, values)) if values else 0.0

    def stands_out(test: Callable[[str], bool]) -> float:
        return test(cell) * (1 - share(test)) ** 2

    same_style = sqrt(share(lambda value: _style(value) == _style(cell))) if values else 0.75
    return (
        4.0 * stands_out(_has_naming_word)
        + 3.0 * stands_out(_is_identifier)
        + 3.0 * type_mismatch * bool(values)
        - 2.0 * same_style
        - 2.0 * (not _is_plain(cell))
    )


def _type_mismatches(
    rows: list[list[str]], values: list[list[list[str]]], scorer: Scorer
) -> list[list[float]]:
    """For each column, from 0 to 1: the model knows its type, and the first cell is not of it."""
    first_rows = [[[cell] for cell in row] for row in rows]
    encoded = scorer.encode([Table("", columns) for columns in values + first_rows])
    below, first = np.split(scorer.types(encoded), 2)
    overlap = np.sqrt(below * first).sum(axis=1).clip(max=1)
    by_table = np.split(below.max(axis=1) * (1 - overlap), encoded.layout.pages[1 : len(rows)])
    return [each[1:].tolist() for each in by_table]  # Less each page's row.


def _words(cell: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(cell)]


def _is_plain(cell: str) -> bool:
    return bool(_PLAIN_NAME.fullmatch(cell))


def _has_naming_word(cell: str) -> bool:
    words = _words(cell) if _is_plain(cell) else []
    return not _NAMING_WORDS.isdisjoint(words + [word.removesuffix("s") for word in words])


def _is_identifier(cell: str) -> bool:
    return _is_plain(cell) and bool(_IDENTIFIER.fullmatch(cell))


def _style(cell: str) -> tuple[bool, ...]:
    """How a cell is written: its case, and whether it has several words, digits or marks."""
    has_digits, is_plain = any(map(str.isdigit, cell)), cell.replace(" ", "").isalnum()
    return cell.islower(), cell.isupper(), " " in cell, has_digits, is_plain
