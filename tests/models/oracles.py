"""Each choice model in plain Python, one subject and one row at a time, sharing no code with the
package. They follow the published equations, such as running means and log odds, where the
package has rearranged them."""

from collections import defaultdict
from functools import cache
from itertools import groupby, product
from math import exp, lgamma, log, nan, prod, sqrt

import numpy as np
from control import brute_force
from models.awkward import WORTHS
from scipy.integrate import quad


def environments(rows):
    return [(name, list(own)) for name, own in groupby(rows, lambda row: row.environment)]


def scored(row, chances):
    found = {f"probability[{action}]": chance for action, chance in chances.items()}
    free = row.action and not row.forced
    return found | {"log_likelihood": log(chances[row.action]) if free else nan}


def choice(row, q, weight, last, values, pull=0.0):
    offered = row.available.split("+")
    odds = {
        a: exp(weight * q[a] + values["perseveration"] * (a == last) + pull * (a == "go"))
        for a in offered
    }
    lapse, total = values["lapse"], sum(odds.values())
    chances = {a: (1 - lapse) * odds[a] / total + lapse / len(offered) for a in offered}
    return {f"q[{a}]": q[a] for a in offered} | scored(row, dict.fromkeys(q, 0.0) | chances)


def go_or_not(row, drive, lapse=0.0):
    go = (1 - lapse) / (1 + exp(-drive)) + lapse / 2
    return {"drive": drive} | scored(row, {"go": go, "nogo": 1 - go})


def q_learning(rows, values, actions):
    def felt(reward):
        return reward * values.get(f"sensitivity[{'reward' if reward > 0 else 'punishment'}]", 1)

    for environment, own in environments(rows):
        start = np.mean([felt(worth) for worth in WORTHS[environment].values()])
        memory, last = {row.cue: dict.fromkeys(actions, start) for row in own}, None
        for row in own:
            q = memory[row.cue]
            error = felt(row.reward) - q[row.action] if row.action else 0.0
            signals = choice(row, q, values.get("sensitivity", 1), last, values)
            yield signals | {"prediction_error": error}
            last = row.action or last
            if row.action and not row.probe:
                q[row.action] += values["learning_rate"] * error


def gonogo(rows, values):
    for _, own in environments(rows):
        q, v = defaultdict(float), defaultdict(float)
        for row in own:
            cue = row.cue
            drive = q[cue, "go"] - q[cue, "nogo"] + values["go_bias"]
            drive += values["pavlovian_weight"] * v[cue]
            signals = {"q_go": q[cue, "go"], "q_nogo": q[cue, "nogo"], "value": v[cue]}
            yield signals | go_or_not(row, drive, values["lapse"])
            if not row.probe:
                felt, rate = values["sensitivity"] * row.reward, values["learning_rate"]
                v[cue] += rate * (felt - v[cue])
                q[cue, row.action] += rate * (felt - q[cue, row.action])


def arbitration(rows, values, signs):
    odds = 0.0
    for _, own in environments(rows):
        mean, count = {}, {}
        for cue, key in product(signs, ("go", "nogo", "cue")):
            kind = "cue" if key == "cue" else "action"
            mean[cue, key] = signs[cue] * values[f"{kind}_prior_mean"]
            count[cue, key] = values[f"{kind}_prior_count"]
        for row in own:
            w, (go, nogo, v) = (
                1 / (1 + exp(-odds)),
                (mean[row.cue, k] for k in ("go", "nogo", "cue")),
            )
            drive = values["inverse_temperature"] * ((1 - w) * (go - nogo) + w * v)
            signals = {"q_go": go, "q_nogo": nogo, "value": v, "control_belief": 1 - w}
            yield signals | go_or_not(row, drive)
            if row.probe:
                continue
            if row.action:
                q = mean[row.cue, row.action]
                odds += log(abs(v) / abs(q)) if row.reward else log((1 - abs(v)) / (1 - abs(q)))
            for key in {(row.cue, "cue"), (row.cue, row.action or "cue")}:
                count[key] += 1
                mean[key] += (row.reward - mean[key]) / count[key]


def frozen(counts):
    return tuple(map(tuple, counts))


def planned(predict, counts, row, place, worths, actions, depth):
    """Q of the offered actions, by searching the whole tree."""
    ahead = (depth or 1) if np.isnan(row.horizon) else min(int(row.horizon) - place, depth or 99)
    offered = np.isin(actions, row.available.split("+"))
    return brute_force.tree_search(predict, counts, np.array(list(worths.values())), ahead, offered)


def fixed_control(rows, values, actions, evidence, depth):
    """`evidence(counts, values)` is the prior's log Z."""
    known = cache(lambda counts: evidence(np.array(counts), values))

    def predict(counts):
        return brute_force.predictive(lambda more: known(frozen(more)), counts)

    for environment, own in environments(rows):
        worths, last = WORTHS[environment], None
        counts = {row.cue: np.zeros((len(actions), len(worths)), int) for row in own}
        for place, row in enumerate(own):
            q = planned(predict, counts[row.cue], row, place, worths, actions, depth)
            q = dict(zip(actions, q, strict=True))
            yield choice(row, q, values["inverse_temperature"], last, values)
            last = row.action or last
            if row.action and not row.probe:
                counts[row.cue][actions.index(row.action), list(worths).index(row.outcome)] += 1


@cache
def room_evidence(counts, worths, chi, sigma, spectator):
    """Z of one room at one χ, with the hypothesis that all actions share one distribution."""
    counts, lifted = np.array(counts), np.array(worths) - min(worths)
    acting = brute_force.rewards_evidence(counts, chi, lifted / lifted.sum(), sigma, steps=150)
    pooled, watching = counts.sum(axis=0), spectator * exp(-(chi**2) / (2 * sigma**2))
    shared = lgamma(len(pooled)) - lgamma(len(pooled) + pooled.sum())
    shared += sum(lgamma(1 + count) for count in pooled)
    return (1 - watching) * exp(acting) + watching * exp(shared)


def brought(grid, chi, conviction):
    """A Gaussian, each value of which is shared between its two neighbours on the grid."""
    sd, spacing = 0.5 / sqrt(1 + conviction), grid[1]

    def share(z, point):
        return exp(-z * z / 2) * max(0, 1 - abs(chi + sd * z - point) / spacing)

    def weight(point):
        corners = np.clip([(point + k * spacing - chi) / sd for k in (-1, 0, 1)], -12, 12)
        return sum(quad(share, *corners[k : k + 2], (point,), epsabs=1e-13)[0] for k in (0, 1))

    weights = np.array([weight(point) for point in grid])
    return weights / weights.sum()


def belief(prior, share, others, own):
    """Over this room's χ, by listing each general χ and each set of rooms that share it."""
    found, rooms = np.zeros(len(prior)), [own, *others]
    for general, sharing in product(range(len(prior)), product((True, False), repeat=len(rooms))):
        chances = [
            share * np.eye(len(prior))[general] if s else (1 - share) * prior for s in sharing
        ]
        joint = [chance * room for chance, room in zip(chances, rooms, strict=True)]
        found += prior[general] * joint[0] * prod(part.sum() for part in joint[1:])
    return found / found.sum()


def control_rewards(rows, values, actions, *, points, sigma, spectator, depth, update):
    """With a `pavlovian_weight`, this is motivated-control."""
    grid, left = np.linspace(0, 1, points), []
    prior = brought(grid, values["chi"], values["conviction"])
    for environment, own in environments(rows):
        worths, last, value = WORTHS[environment], None, defaultdict(float)
        counts = {row.cue: np.zeros((len(actions), len(worths)), int) for row in own}

        def evidence(seen, chi, worths=worths):
            return room_evidence(frozen(seen), tuple(worths.values()), chi, sigma, spectator)

        for place, row in enumerate(own):
            rooms = {cue: np.array([evidence(n, chi) for chi in grid]) for cue, n in counts.items()}
            here = rooms.pop(row.cue)
            if update == "between":
                here, rooms = np.ones(points), {}
            weights = belief(prior, values["generalisation"], [*left, *rooms.values()], here)
            q = 0
            for chi, weight in zip(grid, weights, strict=True):

                def predict(seen, chi=chi):
                    return brute_force.predictive(lambda more: log(evidence(more, chi)), seen)

                q += weight * planned(predict, counts[row.cue], row, place, worths, actions, depth)
            signals = {"control_belief": weights @ grid}
            wanting = values.get("kappa", 1) * value[row.cue]
            pull = values.get("pavlovian_weight", 0) * (1 - weights @ grid) * wanting
            q = dict(zip(actions, q, strict=True))
            yield signals | choice(row, q, values["inverse_temperature"], last, values, pull)
            last = row.action or last
            if not row.probe:
                value[row.cue] += values.get("learning_rate", 0) * (row.reward - value[row.cue])
            if row.action and not row.probe:
                counts[row.cue][actions.index(row.action), list(worths).index(row.outcome)] += 1
        left += [np.array([evidence(seen, chi) for chi in grid]) for seen in counts.values()]
