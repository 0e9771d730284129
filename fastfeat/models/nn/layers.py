"""The torch modules. Each maps (batch, channels, points) to logits."""

import torch
from torch import Tensor, nn


class Dropout(nn.Module):
    """Dropout with a generator of its own, so that fits on several threads stay repeatable."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate
        self.generator = torch.Generator().manual_seed(int(torch.randint(2**31, (), device="cpu")))

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or self.rate == 0:
            return values
        kept = torch.rand(values.shape, generator=self.generator) >= self.rate
        return values * (kept.to(values) / (1 - self.rate))


class RecurrentStack(nn.Module):
    """Recurrent layers over frames of ``step`` samples, averaged over time."""

    def __init__(
        self,
        channels: int,
        outputs: int,
        *,
        cell: type[nn.GRU | nn.LSTM],
        step: int,
        hidden_size: int,
        n_layers: int,
        bidirectional: bool,
        batch_norm: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.step = step
        width = hidden_size * (2 if bidirectional else 1)
        sizes = [channels * step] + [width] * (n_layers - 1)
        self.cells = nn.ModuleList(
            cell(size, hidden_size, bidirectional=bidirectional) for size in sizes
        )
        self.norms = nn.ModuleList(
            nn.BatchNorm1d(width) if batch_norm else nn.Identity() for _ in sizes
        )
        self.dropout = Dropout(dropout)
        self.head = nn.Linear(width, outputs)

    def forward(self, signals: Tensor) -> Tensor:
        # (batch, channels, samples) -> (time, batch, channels * step)
        sequence = signals.unfold(2, self.step, self.step).permute(2, 0, 1, 3).flatten(2)
        for cell, norm in zip(self.cells, self.norms, strict=True):
            states, _ = cell(sequence)
            sequence = self.dropout(norm(states.flatten(0, 1))).view_as(states)
        return self.head(sequence.mean(dim=0))


class WideKernelNetwork(nn.Module):
    """WDCNN: a wide, strided convolution, four narrow ones, and a hidden layer of 100 units."""

    def __init__(self, channels: int, points: int, outputs: int) -> None:
        super().__init__()
        blocks: list[nn.Module] = []
        for index, filters in enumerate((16, 32, 64, 64, 64)):
            kernel, stride, padding = (64, 16, 24) if index == 0 else (3, 1, 1)
            if index == 4 and points > 3:
                padding = 0
            # Two-dimensional layers of height 1: only they have the faster channels-last layout.
            blocks += [
                nn.Conv2d(channels, filters, (1, kernel), (1, stride), (0, padding), bias=False),
                nn.BatchNorm2d(filters),
                nn.MaxPool2d((1, 2), ceil_mode=True),
                nn.ReLU(inplace=True),
            ]
            channels, points = filters, ((points + 2 * padding - kernel) // stride + 2) // 2
        self.features = nn.Sequential(*blocks)
        self.head = nn.Sequential(
            nn.Flatten(),
            nn.Linear(channels * points, 100, bias=False),
            nn.BatchNorm1d(100),
            nn.ReLU(inplace=True),
            nn.Linear(100, outputs),
        )
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, signals: Tensor) -> Tensor:
        return self.head(self.features(signals.unsqueeze(2)))
