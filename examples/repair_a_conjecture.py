"""A conjecture, refuted and then repaired: is a sample mean's tail always below the normal one?"""

import math

import jaxbounds as jb

COINS = {"kind": "table", "hypotheses": 1, "outcomes": 2, "n": (100, 10_000)}


@jb.bound(statistic="sup_upper")
def normal_tail(facts, n, t):
    return facts.M * math.exp(-n * t**2 / (2 * facts.variance))


found = jb.falsify(normal_tail, **COINS)
print(found)
assert found.refuted


# The counterexample is a rare large loss, whose tail is Poisson's. So charge for the range as well.
@jb.bound(statistic="sup_upper")
def with_range_term(facts, n, t):
    return facts.M * math.exp(-n * t**2 / (2 * facts.variance + 2 * facts.width * t / 3))


print(jb.verify(found.problem, found.n, t=found.t, statistic="sup_upper", bounds=with_range_term))
again = jb.falsify(with_range_term, **COINS)
print(again)
assert not again.refuted
