"""Controllers: training by SAC, and rollouts."""
