"""A float network as a teacher, and as a yardstick for encoders."""

import numpy as np
import torch
from torch import nn

from lutsmith.progress import progress
from lutsmith.train import batches
from lutsmith.train.stage import Workspace

_WIDTH, _BATCH, _EPOCHS, _FEWEST_STEPS = 256, 128, 12, 500
_SOFTENING = 2.0


def soft_labels(
    levels: np.ndarray, labels: np.ndarray, training: np.ndarray, warper: batches.Warper | None, seed: int
) -> np.ndarray:
    """Class probabilities for all rows, from a perceptron of two hidden layers that learns from `training`."""
    rng, work, steps = np.random.default_rng(seed), Workspace(), max(_FEWEST_STEPS, _EPOCHS * len(training) // _BATCH)
    scale, threads = torch.from_numpy(1 / np.maximum(levels.max(axis=0), 1).astype(np.float32)), torch.get_num_threads()
    with torch.random.fork_rng([]):
        torch.manual_seed(int(rng.integers(2**62)))
        sizes = [nn.Linear(levels.shape[1], _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU()]
        network = nn.Sequential(*sizes, nn.Linear(_WIDTH, int(labels.max()) + 1))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps)
    torch.set_num_threads(1)  # Sums in one order, so that a seed repeats a run.
    try:
        with progress("Training the teacher", steps) as update:
            for step in range(steps):
                rows = rng.choice(training, _BATCH)
                batch = batches.take(levels, rows, work)
                x = torch.from_numpy((warper(batch, work) if warper else batch).astype(np.float32)).T * scale
                optimiser.zero_grad()
                nn.functional.cross_entropy(network(x), torch.from_numpy(labels[rows]).long()).backward()
                optimiser.step()
                schedule.step()
                update(step + 1)
        with torch.no_grad():
            parts = np.array_split(levels, len(levels) // 4096 + 1)
            logits = torch.cat([network(torch.from_numpy(part.astype(np.float32)) * scale) for part in parts])
    finally:
        torch.set_num_threads(threads)
    return (logits / _SOFTENING).softmax(1).numpy()
