"""The built-in model's card."""

from recipe.corpus import SOURCES
from watchog.model.folder import ModelFolder

_TEXT = """
This is the model that ships with Watchog. `python -m recipe --data DIR` rebuilds it and this card.
`watchog types` lists its labels, and `docs/figures.md` has its scores on test data.

## Training data

The encoder is pre-trained, without labels, on Wikipedia tables, open-data tables and the company
tables of the training sources.
Its word vectors start from `sentence-transformers/all-MiniLM-L6-v2` (Apache-2.0).
It is then trained on these sources' training splits, and never on GitTables.

| Source | Origin | Stated licence |
|---|---|---|
{sources}
| wiki | Wikipedia tables via wenhuchen/OTT-QA, labelled here by `watchog wiki label` from subsets \
of Freebase, DBpedia, YAGO and CoDEx | CC BY-SA; MIT |

## Limits

- Its real tables are mostly in English, with some German and Chinese. The company tables are
  demo and test data, thin in government ids, cards and pay. Those types, and other languages, are
  learnt largely from generated tables. So is the use of comments, which no source has.
- The validation figures above chose its settings, and mix tables with and without headers.
- It names what a column holds from up to 32 values, and does not validate it.
- It judges a relation by what the two columns look like, and checks no facts row by row.
"""


def built_in_card(folder: ModelFolder) -> str:
    sources = "\n".join(f"| {' | '.join(source)} |" for source in SOURCES)
    return folder.card() + _TEXT.format(sources=sources)
