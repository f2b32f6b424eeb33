"""scikit-learn's global settings, its metadata routing, and NumPy's generators."""

import inspect
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, get_config
from sklearn.base import clone, is_classifier
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gplin

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 2))
Y = np.sin(X[:, 0]) + 0.1 * rng.normal(size=40)
EXPOSURE = rng.uniform(1, 50, 40)
COUNTS = rng.poisson(EXPOSURE * np.exp(0.3 * X[:, 0]))
ESTIMATORS = [name for name in gplin.__all__ if hasattr(getattr(gplin, name), "fit")]
SETTINGS = [
    {"transform_output": "pandas"},
    {"transform_output": "polars"},
    {"enable_metadata_routing": True},
    {"assume_finite": True, "skip_parameter_validation": True, "working_memory": 0},
    {"print_changed_only": False, "display": "text"},
    {"pairwise_dist_chunk_size": 20, "enable_cython_pairwise_dist": False},
    {"sparse_interface": "sparray"},
    {"array_api_dispatch": True},
]


def quick(name):
    model = getattr(gplin, name)()
    settings = {"C": 1.0, "optimize": False, "space": "multiclass"}.items()
    return model.set_params(**{k: v for k, v in settings if k in model.get_params()})


def everything():
    found = {}
    for name in ESTIMATORS:
        model = quick(name)
        model.fit(X, Y > 0 if is_classifier(model) else Y)
        for method in ("predict", "transform", "decision_function"):
            if hasattr(model, method):
                found[name, method] = np.asarray(getattr(model, method)(X), float)
        assert name in repr(model)
    words = [{"x": a, "sign": "up" if b > 0 else "down"} for a, b in X]
    found["words"] = quick("StructuredPredictor").fit(words, Y > 0).decision_function(words)
    for data in (X, pd.DataFrame(X, columns=["a", "b"])):
        for y in (Y, Y > 0):
            table = gplin.compare(data, y, likelihoods=[], folds=2)
            found[type(data), y.dtype] = table.filter(["rmse", "errors"]).to_numpy(float)
    grid = gplin.evidence_map(X, Y > 0, ln_l=[0], ln_sf=[0], folds=2)
    return found | {
        "map": grid["log_evidence"],
        "mmd": gplin.mmd_test(X, X + 1, random_state=0).statistic,
    }


@pytest.fixture(scope="module")
def usual():
    return everything()


@pytest.mark.parametrize("settings", SETTINGS, ids=lambda s: str(next(iter(s.items()))))
def test_no_global_setting_changes_a_result(settings, usual, monkeypatch):
    if not settings.keys() <= get_config().keys():
        pytest.skip("this scikit-learn has no such setting")
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    with config_context(**settings):
        for key, found in everything().items():
            np.testing.assert_allclose(found, usual[key], err_msg=str(key))
        with pytest.raises(ValueError, match="NaN"):
            quick("RiskRegressor").fit(X * np.nan, Y)


def test_cross_validation_scores_at_each_rows_exposure():
    model = gplin.GPRegressor(likelihood="poisson", optimize=False)
    right = [
        r2_score(
            COUNTS[test],
            clone(model).fit(X[train], COUNTS[train], exposure=EXPOSURE[train]).predict(X[test])
            * EXPOSURE[test],
        )
        for train, test in KFold(2).split(X)
    ]
    with config_context(enable_metadata_routing=True):
        found = cross_val_score(model, X, COUNTS, cv=2, params={"exposure": EXPOSURE})
    np.testing.assert_allclose(found, right, rtol=1e-6)
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_val_score(model, X, COUNTS, cv=2, params={"exposure": EXPOSURE}, error_score="raise")


def test_a_pipeline_routes_noise_to_fit_predict_and_score():
    noise, model = np.linspace(0.1, 1, 40), quick("GPRegressor")
    right = clone(model).fit(Z := StandardScaler().fit_transform(X), Y, noise=noise)
    with config_context(enable_metadata_routing=True):
        model.set_predict_request(return_std=True)
        pipeline = make_pipeline(StandardScaler(), model).fit(X, Y, noise=noise)
        found = pipeline.predict(X, return_std=True, noise=noise)
        assert pipeline.score(X, Y, noise=noise) == pytest.approx(right.score(Z, Y))
    np.testing.assert_allclose(found, right.predict(Z, return_std=True, noise=noise))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_weights_that_fit_takes_reach_the_score(name):
    model = quick(name)
    if "sample_weight" not in inspect.signature(model.fit).parameters or not hasattr(
        model, "score"
    ):
        pytest.skip("it has no weights to score with")
    y, weights = Y + X[:, 1] * X[:, 0] > 0 if is_classifier(model) else Y, np.arange(40) % 3 + 1
    right = [
        clone(model)
        .fit(X[train], y[train], sample_weight=weights[train])
        .score(X[test].repeat(weights[test], axis=0), y[test].repeat(weights[test]))
        for train, test in KFold(2).split(X)
    ]
    with config_context(enable_metadata_routing=True):
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        found = cross_val_score(model, X, y, cv=KFold(2), params={"sample_weight": weights})
    np.testing.assert_allclose(found, right)


@pytest.mark.parametrize("space", ["chain", "ranking", "segmentation", "matching", "multilabel"])
def test_a_structured_scores_weights_mean_repetition(space):
    from gplin.core.part import assembled

    examples, outputs = assembled("spaces", space).example_data(np.random.default_rng(0))
    with warnings.catch_warnings(action="ignore"):
        model = gplin.StructuredPredictor(space, C=1e-3, max_iter=2).fit(examples, outputs)
    weights = np.arange(len(outputs)) % 3
    copies = np.arange(len(outputs)).repeat(weights)
    right = model.score(*([each[at] for at in copies] for each in (examples, outputs)))
    assert model.score(examples, outputs, weights) == pytest.approx(right)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_generator_is_a_seed_everywhere(tmp_path):
    sampler = gplin.inference.MCMC(n_chains=2, n_samples=8, max_iter=5)

    def results(seed):
        given = {"tuner": "maximum", "random_state": np.random.default_rng(seed)}
        restarted = gplin.GPRegressor(n_restarts=1, **given).fit(X, np.c_[Y, -Y])
        sampled = gplin.GPClassifier(inference=sampler, optimize=False, **given).fit(X, Y > 0)
        gplin.save(sampled, tmp_path / "model")
        stream = given["random_state"]
        return (
            restarted.sample_posterior(X[:2], random_state=stream).sum(),
            gplin.load(tmp_path / "model").log_evidence_,
            gplin.compare(X, Y, likelihoods=[], folds=2, random_state=stream)["rmse"][0],
        )

    first, again, other = map(results, (0, 0, 1))
    assert first == again and not set(first) & set(other)
