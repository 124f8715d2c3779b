"""The replay buffer."""

import numba
import numpy as np


class Replay:
    """The last `capacity` observations, each stored once with the step that led to it.

    Rows are numbered from the start of the run, and row n lies at n % capacity. A row never changes, so that a
    checkpoint writes it once. `parent` is the row that the step started from, and -1 for an episode's first. An
    episode that is cut short ends in its true last observation, from which the critics bootstrap.
    """

    def __init__(self, capacity: int, observations: int, actions: int) -> None:
        self.capacity, self.rows = capacity, 0
        self.columns = {
            "observation": np.zeros((capacity, observations), np.float32),
            "action": np.zeros((capacity, actions), np.float32),
            "reward": np.zeros(capacity, np.float32),
            "terminal": np.zeros(capacity, np.bool_),
            "parent": np.zeros(capacity, np.int64),
        }
        self._child = np.zeros(capacity, np.int64)

    @property
    def oldest(self) -> int:
        return max(0, self.rows - self.capacity)

    def add(self, **columns: np.ndarray) -> np.ndarray:
        """Append rows, and return their numbers."""
        parent = columns["parent"]
        numbers = np.arange(self.rows, self.rows + len(parent))
        self.rows += len(parent)
        places = numbers % self.capacity
        for name, column in self.columns.items():
            column[places] = columns[name]
        self._child[places] = -1
        kept = parent >= self.oldest
        self._child[parent[kept] % self.capacity] = places[kept]
        return numbers

    def take(self, numbers: np.ndarray) -> dict[str, np.ndarray]:
        """The rows of these numbers, as `add` takes them."""
        return {name: column[numbers % self.capacity] for name, column in self.columns.items()}

    def sample(self, draws: np.ndarray, steps: int, discount: float) -> tuple[np.ndarray, ...]:
        """A stretch of up to `steps` steps for each of `draws`, which lie in [0, 1): 0 is the oldest row.

        Gives the first observations (observations, batch), the first actions (actions, batch), the discounted
        sums of rewards, the last observations, and the weights of the values there: 0 after a terminal step.
        """
        starts = self.oldest + (draws * (self.rows - self.oldest)).astype(np.int64)
        observation, action, reward, terminal, _ = self.columns.values()
        filled = min(self.rows, self.capacity)
        return _gather(observation, action, reward, terminal, self._child[:filled], starts % filled, steps, discount)


@numba.njit(cache=True)
def _gather(
    observation: np.ndarray,
    action: np.ndarray,
    reward: np.ndarray,
    terminal: np.ndarray,
    child: np.ndarray,
    starts: np.ndarray,
    steps: int,
    discount: float,
) -> tuple[np.ndarray, ...]:
    batch = len(starts)
    first = np.empty((observation.shape[1], batch), np.float32)
    last, taken = np.empty_like(first), np.empty((action.shape[1], batch), np.float32)
    gains, weights = np.zeros(batch, np.float32), np.ones(batch, np.float32)
    for row in range(batch):
        while child[starts[row]] < 0:
            starts[row] = starts[row] - 1 if starts[row] else len(child) - 1
    # The batch is the inner loop throughout, so that its many cache misses overlap.
    ends, seconds = starts.copy(), child[starts]
    for _ in range(steps):
        for row in range(batch):
            if child[ends[row]] >= 0:
                ends[row] = child[ends[row]]
                gains[row] += weights[row] * reward[ends[row]]
                weights[row] *= discount
    for row in range(batch):
        weights[row] *= not terminal[ends[row]]
    for out, column, rows in (first, observation, starts), (last, observation, ends), (taken, action, seconds):
        for index in range(len(out)):
            for row in range(batch):
                out[index, row] = column[rows[row], index]
    return first, taken, gains, last, weights
