"""The wanting models in plain Python, one subject and one row at a time."""

import math
from collections import defaultdict


def elements(row):
    return row["cue"].split("+") if isinstance(row["cue"], str) else []


def with_next_cues(rows):
    for row, later in zip(rows, [*rows[1:], None], strict=True):
        yield row, elements(later) if later and later["trial"] == row["trial"] else []


def temporal_difference(rows, rate, discount):
    """Textbook TD(0) on one table of values: each row's value and error."""
    value = defaultdict(float)
    for row, following in with_next_cues(rows):
        now = sum(value[cue] for cue in elements(row))
        error = row["reward"] + discount * sum(value[cue] for cue in following) - now
        for cue in elements(row):
            value[cue] += 0 if row.get("probe") else rate * error
        yield now, error


class Learner:
    """`worths` are the outcomes' in the reference state."""

    def __init__(self, model, parameters, worths, reboosting=False, retasting=False):
        self.model, self.parameters, self.worths = model, parameters, worths
        self.reboosting, self.retasting = reboosting, retasting
        self.rate, self.discount = parameters["learning_rate"], parameters["discount"]
        self.memory, self.tasted, self.cues = defaultdict(float), set(), set()

    def recall(self, cues, *key):
        return sum(self.memory[cue, *key] for cue in cues)

    def teach(self, cues, target, *key):
        error = target - self.recall(cues, *key)
        for cue in cues:
            self.memory[cue, *key] += self.rate * error

    def kappa(self, state, outcome):
        shared = self.parameters.get(f"kappa[{state}]", 1)
        return self.parameters.get(f"kappa[{state}:{outcome}]", shared)

    def known_kappa(self, state, outcome):
        untasted = self.retasting and (state, outcome) not in self.tasted
        return 1 if untasted else self.kappa(state, outcome)

    def modulated(self, reward, chance, kappa):
        if self.model == "salience-additive":
            return reward + chance * math.log(kappa)
        return kappa * reward

    def value(self, cues):
        now = sum(self.recall(cues, "R", outcome) for outcome in self.worths)
        return now + self.discount * self.recall(cues, "T")

    def wanting(self, cues, state):
        if self.model == "cached":
            return self.value(cues)
        if self.model == "lookahead":
            searched = self.search(state)
            return sum(searched.get(cue, 0) for cue in cues)
        now = sum(
            self.modulated(
                self.recall(cues, "R", u), self.recall(cues, "P", u), self.kappa(state, u)
            )
            for u in self.worths
        )
        discount = self.parameters.get(f"discount[{state}]", self.discount)
        return now + discount * self.recall(cues, "T")

    def search(self, state):
        """Value iteration, where the model solves the equations directly."""
        now = {
            cue: sum(self.known_kappa(state, u) * self.memory[cue, "R", u] for u in self.worths)
            for cue in self.cues
        }
        found = now
        for _ in range(500):
            before = found
            found = {
                cue: now[cue]
                + self.discount * sum(self.memory[cue, "next", n] * before[n] for n in self.cues)
                for cue in self.cues
            }
            if found == before:
                break
        return found

    def step(self, row, following):
        cues, state, outcome = elements(row), row["state"], row["outcome"]
        self.cues.update(cues, following)
        learned = liking = row["reward"]
        if self.model != "cached" and outcome in self.worths:
            worth = self.worths[outcome] if row.get("hedonic") else row["reward"]
            modulated = self.modulated(worth, 1, self.kappa(state, outcome))
            liking = modulated if row.get("hedonic") else worth
            learned = modulated if self.reboosting else worth
        ahead = self.value(following)
        signals = {
            "value": self.value(cues),
            "wanting": self.wanting(cues, state),
            "liking": liking,
            "prediction_error": learned + self.discount * ahead - self.value(cues),
        }
        if self.model == "lookahead":
            goals = (self.known_kappa(state, u) * self.memory["any", u] for u in self.worths)
            signals["goal_value"] = sum(goals)
        if not row.get("probe"):
            self.learn(cues, state, outcome, learned, following, ahead)
        return signals

    def learn(self, cues, state, outcome, reward, following, ahead):
        for u in self.worths:
            self.teach(cues, reward * (u == outcome), "R", u)
            self.teach(cues, u == outcome, "P", u)
        for cue in self.cues:
            self.teach(cues, cue in following, "next", cue)
        self.teach(cues, ahead, "T")
        if outcome in self.worths:
            self.teach(["any"], reward, outcome)
            self.tasted.add((state, outcome))


def respond(kind, parameters, wanting, row):
    """The expected response, and the log-likelihood of the row's."""
    drive, response = parameters["baseline"] + parameters["gain"] * wanting, row["response"]
    if kind == "poisson":
        mean = row["duration"] * math.exp(drive)
        return mean, response * math.log(mean) - mean - math.lgamma(response + 1)
    if kind == "binary":
        chance = 1 / (1 + math.exp(-drive))
        return chance, math.log(chance if response else 1 - chance)
    noise = parameters["noise"]
    return drive, -(((response - drive) / noise) ** 2) / 2 - math.log(noise * math.tau**0.5)
