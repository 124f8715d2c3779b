"""Properties of a classifier over all of its inputs: `verify robust`, `fair`, `monotone` and `rule`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lutsmith import files
from lutsmith.errors import InputError
from lutsmith.files import PathLike
from lutsmith.model import ClassHead, Model, Network, load, reference
from lutsmith.verify import names, sat
from lutsmith.verify.axis import axes
from lutsmith.verify.question import Question, Wins
from lutsmith.verify.result import (
    TIME_LIMIT,
    GlobalProof,
    Tightest,
    attempt,
    check_engine,
    check_picture,
    check_steps,
)
from lutsmith.verify.space import Space
from lutsmith.verify.witness import witness

if TYPE_CHECKING:
    from lutsmith.data import Data, Names

Confidence = Fraction | float | str

_DECIMAL_PLACES = 400


@dataclass(frozen=True)
class Settings:
    """The keywords that all four properties take.

    `data` is only for the share of it that a proof covers. `dimacs` and `drat` name files for the formula and for
    the proof that it has no solution, and `plot` one for a picture of the witness.
    """

    engine: str = "auto"
    time_limit: float = TIME_LIMIT
    data: "Data | None" = None
    target: str | None = None
    columns: "Names | None" = None
    dimacs: PathLike | None = None
    drat: PathLike | None = None
    plot: PathLike | None = None

    def check(self, model: Model) -> None:
        check_engine(self.engine)
        check_picture(self.plot, model, self.data)
        written = [files.check_output(path, model, self.data).resolve() for path in (self.dimacs, self.drat) if path]
        if len(set(written)) < len(written):
            raise InputError("--dimacs and --drat name the same file")
        if self.drat and not self.dimacs:
            raise InputError("a proof cannot be checked without its formula: give --dimacs with --drat")
        if self.drat and self.engine == "exhaustive":
            raise InputError("only the SAT engine writes proofs: leave out --engine exhaustive, or --drat")


def verify_robust(
    model: Model, steps: int, confidence: Confidence | None = None, *, tightest: bool = False, **settings: Any
) -> GlobalProof:
    """Does every input that is this confident keep its label when each number moves across `steps` thresholds?"""
    return _keeps_label(model, steps, None, confidence, tightest, Settings(**settings))


def verify_fair(
    model: Model,
    sensitive: str,
    confidence: Confidence | None = None,
    *,
    steps: int = 0,
    tightest: bool = False,
    **settings: Any,
) -> GlobalProof:
    """Does every input that is this confident keep its label when the sensitive feature takes any other value?"""
    return _keeps_label(model, steps, sensitive, confidence, tightest, Settings(**settings))


def verify_monotone(model: Model, feature: str, class_: object, *, less: bool = False, **settings: Any) -> GlobalProof:
    """Does an input of this class keep it when the feature grows, or with `less` shrinks?"""
    network = classifier(model)
    column = names.position("column", feature, network.encoder.names)
    winner = names.position("class", class_, network.head.names)
    own, name = axes(network.encoder), network.encoder.names[column]
    if not own[column].is_numeric:
        raise InputError(f'"{name}" is a category, which has no order. Try verify fair or verify rule')
    rising = own[column].rising()
    claim = f'{"less" if less else "more"} of "{name}" never loses class "{network.head.names[winner]}"'
    space = partial(Space, network, own, {column: rising.T if less else rising})
    return _prove(model, network, claim, space, Wins((winner,), Fraction(0), True), Settings(**settings), about=column)


def verify_rule(model: Model, rule: str, **settings: Any) -> GlobalProof:
    """Does every input obey a rule, such as `age < 18 implies label != "approve"`?"""
    from lutsmith.verify.rule import bind

    network = classifier(model)
    question, own, marks = bind(rule, network)
    return _prove(model, network, rule, partial(Space, network, own, marks=marks), question, Settings(**settings))


def classifier(model: Model) -> Network:
    network = load(model)
    if not isinstance(network.head, ClassHead):
        raise InputError("this property is about classes, and the model gives numbers. Try verify bounds or noise")
    return network


def _keeps_label(
    model: Model, steps: int, sensitive: str | None, confidence: Confidence | None, tightest: bool, settings: Settings
) -> GlobalProof:
    check_steps(steps)
    if (confidence is None) != tightest:
        raise InputError("give either --confidence K or --tightest")
    least, network = _fraction(0 if confidence is None else confidence), classifier(model)
    own = axes(network.encoder)
    moves = {column: axis.within(steps) for column, axis in enumerate(own) if steps and axis.is_numeric}
    changes, apart = [f"each number moves across at most {steps} threshold{'s' * (steps != 1)}"], None
    if sensitive is not None:
        apart = names.position("column", sensitive, network.encoder.names)
        moves[apart] = own[apart].differing()
        changes = [f'"{network.encoder.names[apart]}" changes', *changes[: steps > 0]]
    inputs = "an input" if tightest else f"an input with confidence at least {least}"
    claim = f"{inputs} keeps its label when {' and '.join(changes)}"
    question = Wins(tuple(range(len(network.head.names))), least, True)
    return _prove(
        model, network, claim, partial(Space, network, own, moves), question, settings, tightest, apart, apart
    )


def _fraction(confidence: Confidence) -> Fraction:
    """A float is taken for the decimal that it prints as, so that 0.6 is 3/5."""
    text = str(confidence).strip()
    try:
        if "/" not in text and abs(Decimal(text).adjusted()) > _DECIMAL_PLACES:
            raise ValueError
        value = Fraction(text)
    except (ValueError, InvalidOperation, ZeroDivisionError):
        raise InputError(
            f'the confidence "{text}" is not a decimal or a fraction from 0 to 1, like 0.6 or 3/5'
        ) from None
    if not 0 <= value <= 1:
        raise InputError(f"the confidence must be from 0 to 1, not {text}")
    return value


def _prove(
    model: Model,
    network: Network,
    claim: str,
    make_space: Callable[..., Space],
    question: Question,
    settings: Settings,
    tightest: bool = False,
    about: int | None = None,
    apart: int | None = None,
) -> GlobalProof:
    """`about` is the column that the property changes, and `apart` one in which x and y must differ."""
    settings.check(model)
    values = None
    if settings.data is not None:
        from lutsmith.data import rows_for

        values = rows_for(network, settings.data, target=settings.target, columns=settings.columns).values
    result = (Tightest if tightest else GlobalProof)(claim, network.digest)
    with attempt("Proving", settings.time_limit) as state:
        from lutsmith.verify.prover import Prover

        space = make_space(counted=settings.engine == "exhaustive")
        prover = Prover(space, settings.engine, state.clock, apart)
        asked: Question | None = question
        for failure in prover.worsening(question) if tightest else ():
            result = replace(result, witness=witness(network, space.axes, failure.values))
            asked = question.beyond(*failure.scores)
        if asked and settings.dimacs:
            result = replace(result, dimacs=files.write_file(settings.dimacs, sat.formula(space, asked).dimacs()))
        premise = asked and asked.premise()
        if values is not None:
            result = replace(result, rows=len(values), covered=_share(space, premise, values) if asked else 0.0)
        # The premise is about one input, and so the easier question.
        is_vacuous = premise and not tightest and not prover.failure(premise)
        if asked and (settings.drat or not (tightest or is_vacuous)):
            drat = Path(settings.drat) if settings.drat else None
            if found := prover.failure(asked, drat):
                result = replace(result, witness=witness(network, space.axes, found.values))
            else:
                result = replace(result, drat=drat)
        result = replace(result, verdict="refuted" if result.witness else "proved", engine=prover.used)
        if is_vacuous:
            result = replace(result, verdict="vacuous", reason="no input meets the premise")
        if about is not None and about not in space.used and result.verdict != "vacuous":
            result = replace(result, reason=f'"{network.encoder.names[about]}" is unused: no score depends on it')
        if isinstance(result, Tightest) and result.witness:
            result = replace(result, worst_confidence=reference.confidence(np.array(result.witness.scores[0])))
        if settings.engine == "exhaustive":
            violations = prover.exhaustive.count(question, state.clock) if result.witness else 0
            result = replace(result, inputs=space.buckets, violations=violations)
    if settings.plot and result.witness:
        result.witness.draw(Path(settings.plot))
    return replace(result, reason=state.stopped or result.reason, seconds=round(state.clock.elapsed, 3))


def _share(space: Space, premise: Question | None, values: np.ndarray) -> float:
    """The share of these rows that meet the premise."""
    if premise is None:
        return 1.0
    cells = space.cells(values)
    scores = space.scores(cells)
    return float((premise.excess(space, cells, scores, scores) >= 0).mean())
