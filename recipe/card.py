"""The built-in model's card."""

from recipe.corpus import SOURCES
from watchog.model.folder import ModelFolder

_TEXT = """
This is the model that ships with Watchog. `python -m recipe --data DIR` rebuilds it and this card.
`watchog types` lists its labels, and `docs/figures.md` has its scores on test data.

## Training data

The encoder is pre-trained on 80,422 Wikipedia tables and 2,235 open-data tables, without labels.
Its word vectors start from `sentence-transformers/all-MiniLM-L6-v2` (Apache-2.0).
It is then trained on these sources' training splits, and never on GitTables.

| Source | Origin | Stated licence |
|---|---|---|
{sources}
| wiki | Wikipedia tables via wenhuchen/OTT-QA, labelled here by `watchog wiki label` from subsets \
of Freebase, DBpedia, YAGO and CoDEx | CC BY-SA; MIT |

## Limits

- Its real tables are mostly in English, and mostly from Wikipedia and from public bodies in the
  United States. Other languages, 27 types (such as `iban` and `vin`) and 6 relations (such as
  `person-employer`) come from generated tables only, so the validation figures above flatter them.
- It names what a column holds, and does not validate it. It looks at up to 32 values, so it is no
  proof that a column is free of personal data.
- It judges a relation by what the two columns look like, and checks no facts row by row.
"""


def built_in_card(folder: ModelFolder) -> str:
    sources = "\n".join(f"| {' | '.join(source)} |" for source in SOURCES)
    return folder.card() + _TEXT.format(sources=sources)
