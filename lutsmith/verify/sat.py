"""The SAT engine: Kissat and CaDiCaL, through python-sat, in a child process."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from pysat.solvers import Solver

from lutsmith.files import replacing
from lutsmith.verify.cnf import Cnf
from lutsmith.verify.formula import Formula
from lutsmith.verify.question import Pairs, Question
from lutsmith.verify.space import Space
from lutsmith.verify.worker import Clock, in_child

KISSAT, CADICAL = "kissat404", "cadical195"


def solve(cnf: Cnf, proof: Path | None = None) -> list[int] | None:
    """A solution, or None if there is none; then `proof` gets the reason, as DRAT. It runs in this process."""
    with Solver(CADICAL if proof else KISSAT, cnf.clauses, with_proof=bool(proof)) as solver:
        answer = solver.solve()
        if answer is True:
            return solver.get_model()
        if answer is not False:
            raise RuntimeError("it stopped without an answer")
        if proof:
            proof.write_text("\n".join([*solver.get_proof(), "0", ""]), "ascii")
        return None


def incremental(cnf: Cnf) -> Solver:
    """A solver, in this process, that takes assumptions, more clauses and a budget of conflicts."""
    return Solver(CADICAL, cnf.clauses)


def formula(space: Space, question: Question) -> Formula:
    """Clauses that have a solution exactly if some pair fails."""
    result = Formula(space)
    result.require(*question.encode(result))
    return result


def find(space: Space, question: Question, clock: Clock, proof: Path | None = None) -> Pairs | None:
    """A pair that fails, if any does."""

    def work() -> Iterator[Any]:
        clauses = formula(space, question)
        solution = solve(clauses, scratch)
        yield solution and clauses.cells(solution)

    clock.tick("solving")
    with tempfile.TemporaryDirectory(prefix="lutsmith-") as folder:
        scratch = Path(folder, "proof.drat") if proof else None
        with closing(in_child(work, clock)) as answers:
            cells = next(answers)
        if cells is None and proof and scratch:
            with replacing(proof) as partial:
                shutil.copyfile(scratch, partial)
    return None if cells is None else np.array(cells, np.int16)[:, None]
