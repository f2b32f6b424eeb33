"""Every search of every space, against a list of all the outputs."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from sklearn.metrics import dcg_score, fbeta_score, ndcg_score

import gplin
from gplin import losses, spaces
from gplin.spaces import Batch, Scores


def labellings(space, rng, n=4):
    every = [np.array(codes) for codes in product(range(3), repeat=n)]
    truth = every[rng.integers(len(every))]
    return (n,), truth, every, [np.sum(codes != truth) for codes in every]


def classes(space, rng):
    true = rng.integers(4)
    return (1,), np.array([true]), list(np.arange(4)[:, None]), space.cost_matrix[true]


def label_sets(space, rng):
    every = [np.array([bits]) for bits in product([0, 1], repeat=4)]
    truth = every[rng.integers(16)]
    return (1,), truth, every, [np.sum(codes != truth) for codes in every]


def segmentations(space, rng):
    def valid(codes):
        runs = np.diff([*np.flatnonzero(codes % 2), 5])
        continued = codes[1:] // 2 == codes[:-1] // 2
        return codes[0] % 2 and runs.max() <= 3 and np.all(continued | (codes[1:] % 2 == 1))

    every = list(filter(valid, map(np.array, product(range(4), repeat=5))))
    truth = every[rng.integers(len(every))]
    return (5,), truth, every, [np.sum(codes != truth) for codes in every]


def orders(space, rng):
    grades, every, costs = rng.permutation([2, 0, 0, 1, rng.integers(3)]), [], []
    measure = ndcg_score if space.measure == "ndcg" else dcg_score
    pairs = [(i, j) for i, j in permutations(range(5), 2) if grades[i] != grades[j]]
    for positions in map(np.array, permutations(range(5))):
        wins = np.bincount([i for i, j in pairs if positions[i] < positions[j]], minlength=5)
        every.append(np.column_stack([positions, wins / wins.sum()]))
        costs.append(-measure([2**grades - 1], [-positions], k=space.k))
    return (5,), space.encode(grades, (5,)), every, np.subtract(costs, min(costs))


def matchings(space, rng):
    partners = np.array(list(permutations(range(4), 3)))
    true = partners[rng.integers(24)]
    every = list(np.eye(4, dtype=bool)[partners])
    return (3, 4), space.encode(true, (3, 4)), every, np.sum(partners != true, axis=1)


def calls(space, rng):
    truth = rng.permutation([1, 1, 0, 0, 0, rng.integers(2)])
    every = list(map(np.array, product([0, 1], repeat=6)))
    lost = [1 - fbeta_score(truth, y, beta=space.beta, zero_division=0) for y in every]
    return (6,), truth, every, (1 + space.beta**2) * truth.sum() * np.array(lost)


def pair_orders(space, rng):
    truth = rng.permutation([1, 1, 0, 0, 0])
    pairs = np.array(
        [np.eye(5)[i] - np.eye(5)[j] for i in range(5) for j in range(5) if truth[i] > truth[j]]
    )
    right = np.array(list(product([0, 1], repeat=6)))
    return (5,), truth, list(right @ pairs * 5 / 6), 5 * (1 - right.mean(axis=1))


COSTS = np.random.default_rng(0).uniform(0, 3, (4, 4)) * (1 - np.eye(4))
CASES = {
    "multiclass": (spaces.Multiclass(classes=range(4), cost_matrix=COSTS), classes),
    "multilabel": (spaces.Multilabel(classes=range(4)), label_sets),
    "pairwise": (spaces.Multilabel(classes=range(4), pairwise=True), label_sets),
    "chain": (spaces.Chain(classes=range(3)), labellings),
    "one position": (spaces.Chain(classes=range(3)), lambda s, rng: labellings(s, rng, 1)),
    "segmentation": (spaces.Segmentation(classes="ab", max_length=3), segmentations),
    "ndcg": (spaces.Ranking(k=3), orders),
    "dcg": (spaces.Ranking(measure="dcg"), orders),
    "matching": (spaces.Matching(), matchings),
    "f_beta": (spaces.FBeta(beta=2.0), calls),
    "roc_area": (spaces.ROCArea(), pair_orders),
}


@pytest.mark.parametrize("unit", [0.05, 0.5, 3, 1000])
@pytest.mark.parametrize("name", CASES)
def test_losses_and_searches_equal_enumeration(name, unit):
    (space, listing), rng = CASES[name], np.random.default_rng(int(100 * unit))
    shape, truth, every, costs = listing(space, rng)
    batch, costs = Batch(space, [shape], [truth]), np.asarray(costs, float)
    marks = np.array([space.marks(codes).ravel() for codes in every])
    counts = np.array([space.counts(codes) for codes in every])
    for _ in range(10):
        table = unit * rng.normal(size=(np.prod(shape), space.n_functions))
        scores = Scores(table, unit * rng.normal(size=space.n_weights))
        totals = marks @ table.ravel() + counts @ scores.weights
        gains = totals - totals[costs < 1e-12].max()
        expected = {
            losses.MarginRescaled(): np.max(gains + costs),
            losses.SlackRescaled(): np.max(costs * (1 + gains)),
            losses.StructuredRamp(): np.max(gains + costs) - gains.max(),
            losses.StructuredLogistic(): logsumexp(gains),
        }
        predicted = batch.search(space.favourite, scores)
        assert batch.score(predicted, scores) == pytest.approx(totals.max())
        assert predicted.values == pytest.approx(costs[totals.argmax()])
        for loss, value in expected.items():
            if loss.refuses(space) is None:
                assert loss.tangents(batch, scores).values == pytest.approx(value, abs=1e-9)
                assert loss.probabilistic or value >= predicted.values[0] - 1e-9
        if space.gives("partition"):
            _, mean_marks, mean_counts = batch.partitions(scores)
            assert mean_marks.ravel() == pytest.approx(softmax(totals) @ marks, abs=1e-9)
            assert mean_counts[0] == pytest.approx(softmax(totals) @ counts, abs=1e-9)
        if space.gives("top"):
            best = [every[at] for at in np.argsort(-totals)[:7]]
            np.testing.assert_array_equal(space.top(table, scores.weights, 7), best)


def test_a_changed_cost_or_decoder_is_never_searched_in_the_old_way():
    class AllOrNothing(spaces.Chain):
        def cost(self, truth, codes):
            return float(np.any(truth != codes))

    class Constrained(spaces.Chain):
        def decode(self, scores, weights):
            return np.full(len(scores), scores.sum(axis=0).argmax())

    for space, loss in [
        (AllOrNothing(), "margin_rescaled"),
        (AllOrNothing(), "slack_rescaled"),
        (Constrained(), "structured_logistic"),
    ]:
        with pytest.raises(gplin.IncompatibleParts, match="These would work"):
            gplin.StructuredPredictor(space, loss=loss).fit([np.eye(2)], [[0, 1]])
