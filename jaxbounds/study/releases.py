"""What a folder needs to outlive the release that began it."""

from __future__ import annotations

import functools
import hashlib
import numbers
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from ..problems.base import Problem


@functools.cache
def _source_digest() -> str:
    """Not the version: installs from git share one while their kernels differ."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parents[1].rglob("*.py"), key=Path.as_posix):
        digest.update(file.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]


def release() -> str:
    """A name for all the code and settings that turn a key into datasets."""
    settings = (jax.config.values[name] for name in ("jax_enable_x64", "jax_threefry_partitionable"))
    return ",".join(map(str, [_source_digest(), jax.__version__, *settings]))


class Build(NamedTuple):
    """What users' code made of a problem's keys. Its arrays may come from anywhere, so they are hashed."""

    first_digest: str  # in the keys of its cells: the digest when the folder first held it
    digest: str
    release: str
    moments: list[float]

    @staticmethod
    def of(problem: Problem) -> Build:
        digest, facts = hashlib.sha256(problem.ties.encode()), problem.facts()
        for leaf in jax.tree.leaves(problem):
            if isinstance(leaf, np.ndarray | jax.Array | numbers.Real):
                digest.update(np.asarray(leaf).tobytes())
        known = [each for each in (facts.risks, facts.variances) if each is not None]
        moments = [float(number) for each in known for number in (each[0], np.mean(each))]
        return Build(digest.hexdigest()[:32], digest.hexdigest()[:32], release(), moments)

    def continuing(self, saved: Build) -> Build:
        """This build, under the saved one's cell keys if they are the same problem.

        Another release may lay out the arrays otherwise, or check a black box on other draws.
        """
        alike = len(saved.moments) == len(self.moments) and np.allclose(saved.moments, self.moments, 1e-12, 0)
        same = saved.digest == self.digest or (saved.release != self.release and alike)
        return self._replace(first_digest=saved.first_digest) if same else self
