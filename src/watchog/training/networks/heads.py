"""The output layer for relations."""

import torch
from torch import Tensor, nn

PAIR_SIZE = 128


class RelationHead(nn.Module):
    """Logits for directed pairs. Most of the work is done once a column, and not once a pair.

    Whether a pair is related is decided apart from which relation it would be, so that the many
    negatives do not blur the differences between relations.
    """

    def __init__(self, size: int, n_labels: int) -> None:
        super().__init__()
        self.n_labels = n_labels
        self.as_subject = nn.Linear(size, n_labels + PAIR_SIZE)
        self.as_object = nn.Linear(size, n_labels + PAIR_SIZE)
        self.jointly = nn.Linear(PAIR_SIZE, n_labels + 1)

    def forward(self, vectors: Tensor, subjects: Tensor, objects: Tensor) -> Tensor:
        pair = self.as_subject(vectors).index_select(0, subjects)
        pair = pair + self.as_object(vectors).index_select(0, objects)
        joint = self.jointly(pair[:, self.n_labels :].relu())
        which = (pair[:, : self.n_labels] + joint[:, :-1]).float().log_softmax(dim=1)
        return torch.cat([which, joint[:, -1:].float()], dim=1)
