"""A controller's recipe: every option of a SAC run. docs/control.md describes them."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from lutsmith.control.claim import Claim
from lutsmith.train.options import Nodes, Options


class Recipe(Options):
    """In groups: the run, the actor, the critics, the schedule, and what is to be proved."""

    env: str | None = None
    seed: int = Field(0, ge=0, lt=2**63)
    steps: int = Field(1_000_000, ge=1, le=10**9)

    layers: tuple[PositiveInt, ...] | None = None
    lut_inputs: int = Field(6, ge=2, le=6)
    wiring: Literal["candidates", "random"] = "candidates"
    candidates: int = Field(8, ge=8, le=1024, multiple_of=8)
    probes: int = Field(16, ge=0, le=1024, multiple_of=8)
    redraw_every: int = Field(100, ge=1)
    redraw_gap: float = Field(0.1, gt=0, le=100)
    wiring_until: float = Field(0.8, ge=0, le=1)
    init_scale: float = Field(0.1, gt=0, le=100)
    spread: float = Field(0.1, ge=0, le=0.9)
    observations: PositiveInt | tuple[NonNegativeInt, ...] | None = None
    thresholds: int = Field(63, ge=1, le=1023)
    resolution: int = Field(8, ge=2, le=14)
    action_bits: int = Field(8, ge=2, le=16)
    table_rate: float = Field(0.01, gt=0)
    wiring_rate: float = Field(0.002, gt=0)

    critic: tuple[PositiveInt, ...] = Field((128, 128), min_length=1, max_length=8)
    critic_rate: float = Field(0.001, gt=0)
    batch: int = Field(128, ge=32, le=4096, multiple_of=32)
    discount: float = Field(0.99, gt=0, lt=1)
    lookahead: int = Field(3, ge=1, le=100)
    target_rate: float = Field(0.01, gt=0, le=1)
    pessimism: float = Field(1.0, ge=0, le=1)
    target_entropy: float = Field(-0.7, ge=-10, le=0.6)
    final_rate: float = Field(0.1, gt=0, le=1)

    envs: int = Field(8, ge=1, le=32)
    update_every: int = Field(4, ge=1, le=1024)
    actor_every: int = Field(2, ge=1, le=1024)
    random_steps: int = Field(5000, ge=1)
    replay: int = Field(1_000_000, ge=20_000, le=10**9)
    recency: float = Field(1.0, ge=1, le=100)
    evaluate_every: int = Field(25_000, ge=1)
    episodes: int = Field(12, ge=1, le=1000)

    claims: tuple[str | Claim, ...] = ()
    plant: str | None = None

    @field_validator("layers", mode="before")
    @classmethod
    def _split_layers(cls, layers: Any) -> Any:
        return str(layers).split(",") if isinstance(layers, str | int) else layers

    @property
    def nodes(self) -> Nodes:
        """The options of the actor's layers. They are hard, so the actor that trains is the one that is frozen."""
        return Nodes(method="hard", **{name: value for name, value in self if name in Nodes.model_fields})
