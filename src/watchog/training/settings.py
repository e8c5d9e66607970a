"""Every setting of pre-training and training, with the defaults for a trained fast encoder."""

from dataclasses import dataclass
from typing import Literal, TypedDict


@dataclass(frozen=True, kw_only=True)
class LoopSettings:
    encoder: str = "fast"
    """Or the name or folder of a BERT-like Hugging Face model."""
    seed: int = 0
    learning_rate: float = 1e-3
    transformer_rate: float = 5e-5
    """The learning rate of a pre-trained transformer's own weights."""
    embedding_rate: float = 0.5
    """Adagrad's rate for the deep part's embedding table."""
    wide_rate: float = 1.2
    weight_decay: float = 0.01
    dropout: float = 0.0
    patience: int = 4
    """Training stops after this many epochs without a better score on validation."""
    checkpoint_seconds: float = 30
    context_layers: int = 2
    """Attention layers across columns, in a new fast encoder."""
    pooling: Literal["marker", "mean"] = "mean"
    """Where a new transformer encoder reads a column: at its marker, or over all its tokens."""


@dataclass(frozen=True, kw_only=True)
class PretrainSettings(LoopSettings):
    epochs: int = 6
    batch_size: int = 96
    temperature: float = 0.1
    first_view: tuple[str, ...] = ("sample_row",)
    second_view: tuple[str, ...] = ("sample_row", "drop_col")
    header_positives: bool = True
    header_weight: float = 1.0
    """How much guessing the header's words counts beside the contrastive loss."""
    context: Literal["none", "product", "similarity"] = "none"
    """Which of section 3.3's two uses to make of titles and captions."""
    restyle_share: float = 0.1
    word_vectors: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The model whose view of single words starts a new fast encoder's vocabulary, or `none`."""


@dataclass(frozen=True, kw_only=True)
class TrainSettings(LoopSettings):
    epochs: int = 8
    """By default, a trained fast encoder takes 5 on tables with over 20,000 columns in all."""
    batch_size: int = 32
    learning_rate: float = 5e-4
    embedding_rate: float = 0.1
    dropout: float = 0.3
    bag_dropout: float = 0.0
    """How often the deep part loses a whole kind of hashed feature, such as a column's n-grams."""
    headers: bool = True
    hidden_header_share: float = 0.4
    """The share of tables seen without their headers, so that one model works either way."""
    emptied_share: float = 0.0
    """The share of columns seen without values. Above 0, a header alone can get a type."""
    augmentations: tuple[str, ...] = ("sample_row",)
    augmented_share: float = 0.5
    restyle_share: float = 0.1
    negatives: bool = True
    """Whether relations are trained against reversed pairs and columns of other tables."""
    stranger_share: float = 0.2
    """The share of tables with relations that get a column of another table."""
    reversed_share: float = 0.3
    """The share of tables with relations whose pairs are also seen reversed."""
    views: int = 4
    """How many augmented copies of the data the epochs take turns on; 0 for a new one each time."""
    balance: float = 0.5
    """Logit adjustment: 0 trains for accuracy, and 1 as if all classes were equally common."""
    name_weight: float = 1.0
    """How far a label starts from what pre-training learnt about headers like its name."""
    header_weight: float = 0.0
    """How much guessing hidden headers' words counts. It keeps an encoder good for other labels."""
    second_look: bool = True
    """Whether each answer is rescored beside the rest of its table. Not for multi-label tasks."""
    validation_share: float = 0.12
    best_epoch: Literal["loss", "f1"] = "loss"
    """Which is kept: that with the least validation loss, or the best micro and macro F1."""
    multi_label: bool | None = None
    """By default a task is multi-label if an example has several labels."""
    multi_label_loss: Literal["ranking", "binary"] = "ranking"
    """Rank the true labels above the rest, or sum a binary cross-entropy for each label."""
    keep_case: bool = True
    keep_order: bool | None = None
    """By default column order counts unless there are relations, which must not depend on it."""
    wide_tasks: tuple[str, ...] = ("types", "relations")
    wide_rows: int = 1 << 18
    companions: tuple[str, ...] = ()
    """Further ensemble members: `same` for another seed, or a BERT-like model to fine-tune.

    `frozen:start`, or `frozen:` and a sentence encoder, only matches columns to labels' names.
    """
    companion_tokens: int = 1_500_000
    """The most tokens that a BERT-like member trains on. It is left out below three epochs."""
    precedents: bool = True
    """Whether types are also voted on by like training columns, in a kernel ridge regression."""
    mine_up_to: int = 30
    """A type with fewer columns gains unlabelled ones whose header is its name, up to this many."""
    unlabelled_method: Literal["consistency", "fixed", "balanced"] = "balanced"
    """Equation 4, 5 or 6."""
    unlabelled_weight: float = 3.0
    """The paper's λ."""
    unlabelled_ratio: int = 2
    """The paper's μ."""
    unlabelled_threshold: float = 0.8
    """The paper's τ."""
    unlabelled_neighbours: int = 8
    """How many of the examples most like it a pseudo-label draws on; 0 for Algorithm 2 as it is."""
    unlabelled_augmentations: tuple[str, ...] = ("sample_row", "drop_token")
    augment_first_view: bool = False
    """Whether the view that gets the pseudo-labels is augmented, as the one that learns them is."""
    supervised_epochs: int = 4
    """How many come before Algorithm 2's pseudo-labels, but never more than a third of all."""


# The same settings as optional keywords, for editors and type checkers.


class LoopKeywords(TypedDict, total=False):
    encoder: str
    seed: int
    learning_rate: float
    transformer_rate: float
    embedding_rate: float
    wide_rate: float
    weight_decay: float
    dropout: float
    patience: int
    checkpoint_seconds: float
    context_layers: int
    pooling: Literal["marker", "mean"]


class PretrainKeywords(LoopKeywords, total=False):
    epochs: int
    batch_size: int
    temperature: float
    first_view: tuple[str, ...]
    second_view: tuple[str, ...]
    header_positives: bool
    header_weight: float
    context: Literal["none", "product", "similarity"]
    restyle_share: float
    word_vectors: str


class TrainKeywords(LoopKeywords, total=False):
    epochs: int
    batch_size: int
    bag_dropout: float
    headers: bool
    hidden_header_share: float
    emptied_share: float
    augmentations: tuple[str, ...]
    augmented_share: float
    restyle_share: float
    negatives: bool
    stranger_share: float
    reversed_share: float
    views: int
    balance: float
    name_weight: float
    header_weight: float
    second_look: bool
    validation_share: float
    best_epoch: Literal["loss", "f1"]
    multi_label: bool | None
    multi_label_loss: Literal["ranking", "binary"]
    keep_case: bool
    keep_order: bool | None
    wide_tasks: tuple[str, ...]
    wide_rows: int
    companions: tuple[str, ...]
    companion_tokens: int
    precedents: bool
    mine_up_to: int
    unlabelled_method: Literal["consistency", "fixed", "balanced"]
    unlabelled_weight: float
    unlabelled_ratio: int
    unlabelled_threshold: float
    unlabelled_neighbours: int
    unlabelled_augmentations: tuple[str, ...]
    augment_first_view: bool
    supervised_epochs: int
