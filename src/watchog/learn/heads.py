"""The output layers on top of an encoder's vectors."""

from torch import Tensor, nn

PAIR_SIZE = 256


class RelationHead(nn.Module):
    """Logits for directed pairs. Most of the work is done once a column, and not once a pair."""

    def __init__(self, size: int, n_logits: int) -> None:
        super().__init__()
        self.as_subject = nn.Linear(size, PAIR_SIZE)
        self.as_object = nn.Linear(size, PAIR_SIZE)
        self.classify = nn.Linear(PAIR_SIZE, n_logits)

    def forward(self, vectors: Tensor, subjects: Tensor, objects: Tensor) -> Tensor:
        subject = self.as_subject(vectors).index_select(0, subjects)
        object_ = self.as_object(vectors).index_select(0, objects)
        logits: Tensor = self.classify((subject + object_).relu())
        return logits
