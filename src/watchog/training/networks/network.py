"""The whole network: an encoder, a head for each task, and the wide part beside them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from watchog.model import wide
from watchog.model.arrays import Ints
from watchog.model.kernel_ridge import KernelRidgeHead
from watchog.model.task import Task
from watchog.table import Table
from watchog.training.networks import Encoder, Inputs
from watchog.training.networks.header_words import HeaderWords
from watchog.training.networks.sparse import Lookup, SparseTable
from watchog.training.targets import Examples, examples_of

Logits = dict[str, list[Tensor]]
"""For each task with examples: the deep part's logits, any wide part's, and any kernel ridge's."""
PAIR_SIZE = 128


@dataclass(frozen=True)
class Batch:
    inputs: Inputs
    wide: Lookup | None
    examples: dict[str, Examples]
    header_words: Ints | None = None
    """For each row, the words of its hidden header, where those are to be guessed."""


class Output(NamedTuple):
    logits: Logits
    vectors: Tensor
    """One for each row of the batch."""


class Network(nn.Module):
    def __init__(
        self,
        encoder: Encoder,
        tasks: Mapping[str, Task],
        header_words: HeaderWords | None = None,
        wide_tasks: Sequence[str] = (),
        wide_rows: int = 0,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.encoder, self.tasks, self.wide_rows = encoder, dict(tasks), wide_rows
        self.dropout = nn.Dropout(dropout)
        self.header_words = header_words
        self.ridge: KernelRidgeHead | None = None
        """Fitted to the vectors once they are trained."""
        self.heads, self.wide = nn.ModuleDict(), nn.ModuleDict()
        for name, task in tasks.items():
            n_logits = len(task.labels) + 1
            if name == "types":
                self.heads["types"] = nn.Linear(encoder.size, n_logits)
            else:
                self.heads["relations"] = RelationHead(encoder.size, len(task.labels))
                self.heads["subjects"] = nn.Linear(encoder.size, 1)
            if name in wide_tasks:
                n_roles = 1 if name == "types" else 2
                self.wide[name] = SparseTable(torch.zeros(wide_rows, n_roles * n_logits))

    @torch.no_grad()
    def favour(self, directions_of: Callable[[list[str]], Tensor], weight: float) -> None:
        """Have each label favour columns, or objects, that lie in the direction of its name."""
        for name, task in self.tasks.items():
            layer = "types" if name == "types" else "relations.as_object"
            directions = weight * directions_of(task.names)
            self.heads.get_parameter(f"{layer}.weight")[: len(directions)] += directions

    def n_parts(self, task: str) -> int:
        """How many sets of logits it gives for a task."""
        return 1 + (task in self.wide) + (task == "types" and self.ridge is not None)

    def prepare(self, tables: Sequence[Table]) -> Batch:
        inputs = self.encoder.prepare(tables)
        lookup = Lookup(inputs.wide.folded(self.wide_rows)) if inputs.wide and self.wide else None
        return Batch(inputs, lookup, examples_of(tables, inputs.layout, self.tasks))

    def forward(self, batch: Batch) -> Output:
        vectors, layout = self.dropout(self.encoder(batch.inputs)), batch.inputs.layout
        logits = {}
        for name, examples in batch.examples.items():
            rows = torch.as_tensor(examples.rows, device=vectors.device)
            if name == "types":
                logits[name] = [self.heads[name](vectors[rows[0]])]
            else:
                logits[name] = [self.heads[name](vectors, *rows)]
                logits["subjects"] = [self.heads["subjects"](vectors)[rows, 0]]
            if name in self.wide:
                pooled = self.wide[name](batch.wide)
                logits[name].append(wide.logits(pooled, layout, examples.rows))
            if name == "types" and self.ridge:
                votes = self.ridge.logits(vectors.float().cpu().numpy(), layout, examples.rows[0])
                logits[name].append(torch.as_tensor(votes))
        return Output({name: [z.float() for z in each] for name, each in logits.items()}, vectors)


class RelationHead(nn.Module):
    """Logits for directed pairs. Most of the work is done once a column, and not once a pair.

    Whether a pair is related is decided apart from which relation it would be, so that the many
    negatives do not blur the differences between relations.
    """

    def __init__(self, size: int, n_labels: int) -> None:
        super().__init__()
        self.as_subject = nn.Linear(size, n_labels + PAIR_SIZE)
        self.as_object = nn.Linear(size, n_labels + PAIR_SIZE)
        self.jointly = nn.Linear(PAIR_SIZE, n_labels + 1)

    def forward(self, vectors: Tensor, subjects: Tensor, objects: Tensor) -> Tensor:
        pair = self.as_subject(vectors).index_select(0, subjects)
        pair = pair + self.as_object(vectors).index_select(0, objects)
        joint = self.jointly(pair[:, -PAIR_SIZE:].relu())
        which = (pair[:, :-PAIR_SIZE] + joint[:, :-1]).float().log_softmax(dim=1)
        return torch.cat([which, joint[:, -1:].float()], dim=1)
