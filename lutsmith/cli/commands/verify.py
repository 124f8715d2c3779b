from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NoReturn

from typer import Argument, Option, Typer

from lutsmith.cli import options
from lutsmith.cli.output import finish, table

group = Typer(help="Prove a property, or find a counterexample.", rich_markup_mode=None)

Engine = Annotated[str, Option(metavar="auto|sat|exhaustive", help="auto picks the faster.")]
TimeLimit = Annotated[float, Option(metavar="SECONDS", help="Give up, with the verdict unknown, after this long.")]
Steps = Annotated[int, Option(metavar="N", help="How many thresholds each number may move across.")]
Confidence = Annotated[str | None, Option(metavar="K", help="Speak only of inputs this confident, as 0.6 or 3/5.")]
Tightest = Annotated[bool, Option("--tightest", help="Find the exact boundary instead.")]
Data = Annotated[str | None, Option("--data", metavar="DATA", help="Say what share of this data the premise covers.")]
Dimacs = Annotated[Path | None, Option(metavar="F.cnf", help="Write the formula.")]
Drat = Annotated[Path | None, Option(metavar="F.drat", help="Write the proof that the formula has no solution.")]
Plot = Annotated[Path | None, Option(metavar="F.png", help="Draw the witness.")]
Action = Annotated[str | None, Option(metavar="NAME", help="Only this action.")]
Circuit = Annotated[str, Argument(metavar="MODEL|F.aig", help="A model, or an AIGER file.")]


@group.command()
def robust(
    model: options.Model,
    steps: Steps,
    confidence: Confidence = None,
    tightest: Tightest = False,
    engine: Engine = "auto",
    time_limit: TimeLimit = 600,
    data: Data = None,
    target: options.Target = None,
    columns: options.Columns = None,
    dimacs: Dimacs = None,
    drat: Drat = None,
    plot: Plot = None,
    as_json: options.Json = False,
) -> None:
    """Confident inputs keep their label when their numbers move a little."""
    _run("verify_robust", **locals())


@group.command()
def fair(
    model: options.Model,
    sensitive: Annotated[str, Option(metavar="COLUMN", help="The feature that must not matter.")],
    steps: Steps = 0,
    confidence: Confidence = None,
    tightest: Tightest = False,
    engine: Engine = "auto",
    time_limit: TimeLimit = 600,
    data: Data = None,
    target: options.Target = None,
    columns: options.Columns = None,
    dimacs: Dimacs = None,
    drat: Drat = None,
    plot: Plot = None,
    as_json: options.Json = False,
) -> None:
    """Confident inputs keep their label when a sensitive feature changes."""
    _run("verify_fair", **locals())


@group.command()
def monotone(
    model: options.Model,
    feature: Annotated[str, Option(metavar="F", help="A numeric feature.")],
    class_: Annotated[str, Option("--class", metavar="C", help="The class that is never lost.")],
    less: Annotated[bool, Option("--less", help="Less of the feature, instead of more.")] = False,
    engine: Engine = "auto",
    time_limit: TimeLimit = 600,
    data: Data = None,
    target: options.Target = None,
    columns: options.Columns = None,
    dimacs: Dimacs = None,
    drat: Drat = None,
    plot: Plot = None,
    as_json: options.Json = False,
) -> None:
    """More of a feature never loses a class."""
    _run("verify_monotone", **locals())


@group.command()
def rule(
    model: options.Model,
    rule: Annotated[str, Argument(metavar="RULE", help="Such as 'age < 18 implies label != \"approve\"'.")],
    engine: Engine = "auto",
    time_limit: TimeLimit = 600,
    data: Data = None,
    target: options.Target = None,
    columns: options.Columns = None,
    dimacs: Dimacs = None,
    drat: Drat = None,
    plot: Plot = None,
    as_json: options.Json = False,
) -> None:
    """Every input obeys a rule over features and classes."""
    _run("verify_rule", **locals())


@group.command()
def local(
    model: options.Model,
    data: options.Data,
    eps: Annotated[float, Option(metavar="E", help="The radius, inclusive and in your units.")],
    norm: Annotated[str, Option(metavar="linf|l0|l1|l2", help="How distance is measured.")] = "linf",
    rows: Annotated[int | None, Option(metavar="N", help="Only the first N rows.")] = None,
    engine: Engine = "auto",
    time_limit: TimeLimit = 600,
    target: options.Target = None,
    columns: options.Columns = None,
    plot: Plot = None,
    curve: Annotated[Path | None, Option(metavar="F.png", help="Plot certified accuracy against the radius.")] = None,
    as_json: options.Json = False,
) -> None:
    """Each row of the data keeps its label within a radius."""
    _run("verify_local", **locals())


@group.command()
def bounds(
    model: options.Model,
    box: Annotated[list[str], Option(metavar="NAME=LOW:HIGH", help="One side of the box. Repeat it.")] = [],  # noqa: B006
    within: Annotated[str | None, Option("--range", metavar="LOW:HIGH", help="The range to prove.")] = None,
    action: Action = None,
    engine: Engine = "auto",
    time_limit: TimeLimit = 600,
    as_json: options.Json = False,
) -> None:
    """A controller's actions stay in a range over a box of observations. Gives the exact range too."""
    _run("verify_bounds", **locals())


@group.command()
def noise(
    model: options.Model,
    steps: Steps,
    change: Annotated[float | None, Option(metavar="D", help="The most that an action may move.")] = None,
    tightest: Tightest = False,
    action: Action = None,
    engine: Engine = "auto",
    time_limit: TimeLimit = 600,
    as_json: options.Json = False,
) -> None:
    """A controller's actions move little when its observations do."""
    _run("verify_noise", **locals())


@group.command()
def equal(
    first: Circuit,
    second: Circuit,
    labels: Annotated[bool, Option("--labels", help="Compare only the label, and not the scores.")] = False,
    time_limit: TimeLimit = 600,
    as_json: options.Json = False,
) -> None:
    """Two models or circuits give the same outputs on all valid inputs."""
    _run("verify_equal", **locals())


def _run(workflow: str, as_json: bool, **arguments: Any) -> NoReturn:
    """Each command's parameters are named as its workflow's are."""
    import lutsmith

    result = getattr(lutsmith, workflow)(**arguments)
    finish(result, as_json, lambda: _describe(result))


def _describe(result: Any) -> Iterator[str]:
    facts = {name: value for name, value in vars(result).items() if value is not None}
    yield from table([[f"{result.verdict.capitalize()}: {result.claim}"]])
    if result.reason:
        yield from table([[f"Note: {result.reason}"]])
    if "worst_confidence" in facts:
        worst = result.worst_confidence
        yield f"Worst confidence {worst} ({float(worst):.4f}): no input above it has a counterexample"
    if "verdicts" in facts:
        yield f"Rows: {result.proved:,} proved, {result.refuted:,} refuted, {result.unknown:,} unknown"
    if "certified_accuracy" in facts:
        yield f"Certified accuracy {result.certified_accuracy:.2%}, of an accuracy of {result.accuracy:.2%}"
    if "violations" in facts:
        yield f"{result.violations:,} of {result.inputs:,} inputs have a counterexample"
    if "covered" in facts:
        yield f"The premise covers {result.covered:.2%} of the data's {result.rows:,} rows"
    elif hasattr(result, "covered") and result.verdict == "proved":
        yield "Give --data to see what share of your data this covers"
    yield from table(
        [name, f"{extent.low:g} to {extent.high:g}", "exactly" if extent.exact else "at least"]
        for name, extent in facts.get("ranges", {}).items()
    )
    yield from table([name, f"moves by {change:g}"] for name, change in facts.get("worst_change", {}).items())
    if result.witness:
        yield f"\nRow {result.witness_row + 1}" if "witness_row" in facts else ""
        yield from (*result.witness.sketch(), *table(result.witness.rows()), "")
    yield from (f"Wrote {facts[name]}" for name in ("dimacs", "drat") if name in facts)
    yield f"{result.seconds:.2f} s" + (f", engine: {result.engine}" if "engine" in facts else "")
