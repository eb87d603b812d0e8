"""From (clips, frames, width) features to each clip's class logits."""

from torch import Tensor, nn


class ConsensusHead(nn.Module):
    """The mean of the frames' logits."""

    def __init__(self, width: int, classes: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout, self.classify = nn.Dropout(dropout), nn.Linear(width, classes)
        nn.init.trunc_normal_(self.classify.weight, std=0.02)
        nn.init.zeros_(self.classify.bias)

    def forward(self, features: Tensor) -> Tensor:
        return self.classify(self.dropout(features)).mean(1)


class GRUHead(ConsensusHead):
    """Classifies the last state of a GRU."""

    def __init__(
        self, width: int, classes: int, dropout: float = 0.0, hidden: int = 512, layers: int = 4
    ) -> None:
        super().__init__(hidden, classes, dropout)
        self.gru = nn.GRU(width, hidden, layers, batch_first=True)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(self.gru(features)[0][:, -1:])
