"""Samplers of a finite class: screen the hypotheses, draw their total losses, read the statistic."""

import numpy as np
from scipy.special import logsumexp

from ...core.samplers import Draws, Kernel, Sampler
from ...core.shapes import few_shapes
from ...core.streams import Stream
from ...core.types import Bools
from ...statistics.base import Statistic
from ...statistics.choice import PART_ROUNDING, Choice
from ...statistics.linear import LinearStatistic
from ...statistics.readouts import Readout, general_readout, linear_readout
from ...statistics.sums import SumsKernel
from ...statistics.ties import preference, random_tie_bias
from .likelihood import RELATIVE_ROUNDING, Likelihood
from .mixtures import Contest, Routes, negligible
from .model import Mixture, Tilt
from .tilting import Component

_LOG_SHARE_DROPPED = np.log(1e-8)
_LOG_USELESS_CEILING = np.log(30.0)  # past this, plain draws with weight 1 do better
_MOST_UNSCREENED = 128  # hypotheses that are all kept, so that tilts for many cuts share a kernel


class FiniteKernel(Kernel):
    sums: SumsKernel
    readout: Readout
    likelihood: Likelihood | None

    def draw(self, stream: Stream) -> Draws:
        sums = self.sums.deciding(stream, self.readout.duel)
        weight = None if self.likelihood is None else self.likelihood.weight(sums)
        return Draws(*self.readout.read(sums, stream), sums.accepted, weight)


def _sampler(
    contest: Contest,
    approximation: float,
    n: int,
    statistic: Statistic,
    dropped: Bools,
    log_dropped: float,
    depth: float,
    components: list[Component],
) -> Sampler:
    keep, model = np.flatnonzero(~dropped), contest.model
    place = np.cumsum(~dropped) - 1
    components = [
        component._replace(
            tilt=Tilt(place[component.tilt.anchor], place[component.tilt.rivals], component.tilt.multipliers)
        )
        for component in components
    ]
    log_bounds = np.array([component.log_bound for component in components])
    log_ceiling = float(logsumexp(log_bounds)) if components else 0.0
    mixture = (
        Mixture([each.tilt for each in components], np.exp(log_bounds - log_ceiling)) if components else None
    )
    relative = isinstance(statistic, LinearStatistic) and statistic.only_choice
    kept = model.restricted(keep, relative)
    if isinstance(statistic, LinearStatistic) and mixture is None:
        source = kept.focused_sampler(n, depth, statistic)
    else:
        source = kept.sums_sampler(n, mixture, depth)

    random = contest.ties == "random"
    choice = Choice.of(source, preference(contest.ties, model.gaps[keep]), random)
    if isinstance(statistic, LinearStatistic):
        offsets = statistic.offset(model.gaps[keep], approximation)
        readout, scale, blur = linear_readout(statistic, source, choice, n, offsets)
    else:
        readout, scale, blur = general_readout(statistic, source, choice, n, model.losses, approximation)
    has_rivals = any(len(each.tilt.rivals) for each in components)
    likelihood = Likelihood.of(components, source, has_rivals) if components else None
    return Sampler(
        FiniteKernel(source.kernel, readout, likelihood),
        scale,
        source.lanes,
        source.attempt_ns + (likelihood.attempt_ns if likelihood else 0.0),
        source.acceptance,
        bias=source.bias + float(np.exp(log_dropped - log_ceiling)),
        relative_bias=source.relative_bias
        + random * random_tie_bias(len(keep))
        + (RELATIVE_ROUNDING if components else 0.0),
        blur=blur,
        relative_blur=0.0 if isinstance(statistic, LinearStatistic) else PART_ROUNDING,
        log_ceiling=log_ceiling if components else None,
    )


def plain_sampler(
    contest: Contest, approximation: float, n: int, statistic: Statistic, tolerance: float
) -> Sampler:
    dropped, log_dropped = np.zeros(len(contest.ranks), bool), -np.inf
    if isinstance(statistic, LinearStatistic) and statistic.at_erm:
        dropped, log_dropped = negligible(n * contest.against_best[0], np.log(tolerance))
    return _sampler(contest, approximation, n, statistic, dropped, log_dropped, 45.0, [])


def tilted_sampler(routes: Routes, approximation: float) -> Sampler | None:
    contest, n, statistic = routes.contest, routes.n, routes.statistic
    components, log_dropped = routes.components(_LOG_SHARE_DROPPED)
    if not components:
        return None
    log_ceiling = logsumexp([component.log_bound for component in components])
    if log_ceiling > _LOG_USELESS_CEILING:
        return plain_sampler(contest, approximation, n, statistic, 1e-12)
    # A sup is decided by the hypotheses that can pass the cut; θ̂ by all that can win.
    dropped = np.ones(len(contest.ranks), bool)
    if statistic.at_erm:
        dropped, log_screened = negligible(n * contest.against_best[0], log_ceiling + _LOG_SHARE_DROPPED)
        log_dropped = np.logaddexp(log_dropped, log_screened)
    for component in components:
        dropped[[component.tilt.anchor, *component.tilt.rivals]] = False
    if few_shapes.get() and len(dropped) <= _MOST_UNSCREENED:
        dropped[:] = False
    depth = 45.0 - min(component.log_bound for component in components)
    return _sampler(contest, approximation, n, statistic, dropped, log_dropped, depth, components)
