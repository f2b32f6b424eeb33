"""Every pairing converges by its own certificate, or is refused before any work, as published."""

import re
from itertools import product

import pytest
from assemblies import (
    BACKENDS,
    INFERENCE,
    KERNELS,
    LIKELIHOODS,
    LOSSES,
    QUICK_SAMPLER,
    SOLVERS,
    SPACES,
    STRUCTURED_LOSSES,
    STRUCTURED_SOLVERS,
    answers,
    assert_same,
    assert_valid,
    estimator,
    gp,
    inputs_for,
    machine,
    structured,
)
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import gplin
from gplin.core.registry import name_of
from gplin.storage.models import estimators
from tools.catalogue import PATH

pytestmark = pytest.mark.filterwarnings("ignore:.*below its floor")
SECTIONS = dict(re.findall(r"(?ms)^### (.*?)\n(.*?)(?=^### |\Z)", PATH.read_text("utf-8")))


def published(section, row, column, **context):
    """Read an entry of the catalogue, from the table whose caption allows this context."""
    for caption, table in re.findall(r"(?m)(^With .*:\n\n)?((?:^\|.*\n)+)", SECTIONS[section]):
        listed = dict(re.findall(r"(kernel|backend) ((?:`\w+`,? ?)+)", caption))
        if all(f"`{context[role]}`" in names for role, names in listed.items()):
            lines = [
                [cell.strip(" `*") for cell in line.split("|")[1:-1]] for line in table.split("\n")
            ]
            return next(line for line in lines if line[0] == row)[lines[0].index(column)]
    raise AssertionError(f"no table for {context}")


@pytest.fixture
def fit_or_refuse(monkeypatch):
    def fit_or_refuse(case, *entries):
        if any(entry.startswith("no") for entry in entries):
            for backend in BACKENDS.values():
                monkeypatch.setattr(type(backend), "gram", None)
            with pytest.raises(gplin.IncompatibleParts):
                case.fit()
            return None
        model = case.fit()
        assert getattr(model, "converged_", True)
        assert_valid(model, case.X)
        if hasattr(model, "duality_gap_"):
            assert -1e-9 <= model.duality_gap_ <= 0.01 * abs(model.objective_) + 1e-8
        return model

    return fit_or_refuse


@pytest.mark.parametrize(
    ("likelihood", "method", "backend"), list(product(LIKELIHOODS, INFERENCE, BACKENDS))
)
def test_likelihoods_and_inference(likelihood, method, backend, fit_or_refuse):
    entry = published("Likelihoods and inference methods", likelihood, method, backend=backend)
    inference = "auto" if entry == "auto" else method
    if method == "mcmc":
        inference = QUICK_SAMPLER.replace(n_samples=128 if "hetero" in likelihood else 64)
    case = gp(LIKELIHOODS[likelihood], inference=inference, backend=BACKENDS[backend])
    model = fit_or_refuse(case, entry)
    assert model is None or name_of(model.inference_) == method


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("loss", "solver", "backend"), list(product(LOSSES, SOLVERS, BACKENDS)))
def test_losses_and_solvers(loss, solver, backend, kernel, fit_or_refuse):
    entry = published("Losses and solvers", loss, solver, kernel=kernel, backend=backend)
    case = machine(LOSSES[loss], kernel=kernel, backend=BACKENDS[backend])
    model = fit_or_refuse(case.using(solver="auto" if entry == "auto" else solver), entry)
    if model is not None:
        assert name_of(model.solver_) == solver
        other = case.using(tol=1e-7).fit()  # two certificates must not contradict each other
        assert model.objective_ - model.duality_gap_ <= other.objective_ + 1e-7
        assert other.objective_ - other.duality_gap_ <= model.objective_ + 1e-7


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(
    ("space", "loss", "solver"), list(product(SPACES, STRUCTURED_LOSSES, STRUCTURED_SOLVERS))
)
def test_spaces_losses_and_solvers(space, loss, solver, backend, fit_or_refuse):
    fit_or_refuse(
        structured(SPACES[space], loss=loss, solver=solver, backend=BACKENDS[backend], C=0.3),
        published("Spaces and structured losses", space, loss),
        published("Structured losses and solvers", loss, solver, backend=backend),
    )


@pytest.mark.filterwarnings("ignore:The kernel gives")  # no weight to an empty string or set
@pytest.mark.filterwarnings("ignore:The best function is zero")  # for the constant kernel
@pytest.mark.parametrize(("kernel", "name"), list(product(KERNELS, estimators())))
def test_kernels_and_estimators(kernel, name, fit_or_refuse):
    case = estimator(name, KERNELS[kernel], inputs_for(KERNELS[kernel]))
    case = case.using(kernel_y="rbf")
    part = KERNELS[kernel]
    K = case.X if part.pairwise else part.resolve(part.read(case.X))(case.X)
    if name == "NadarayaWatson" and K.min() < 0:
        with pytest.raises(gplin.IncompatibleParts, match="negative"):
            case.fit()
    else:
        fit_or_refuse(case)


@pytest.mark.parametrize("name", ["GPRegressor", "RiskClassifier"])
@pytest.mark.parametrize(("kernel", "backend"), list(product(KERNELS, BACKENDS)))
def test_kernels_and_back_ends(kernel, backend, name, fit_or_refuse):
    case = estimator(name, KERNELS[kernel], inputs_for(KERNELS[kernel]))
    entry = published("Kernels and back ends", kernel, backend)
    fit_or_refuse(case.using(backend=BACKENDS[backend]), entry)


@pytest.mark.parametrize("backend", ["dense", "low_rank"])
@pytest.mark.parametrize("kernel", [name for name in KERNELS if not KERNELS[name].pairwise])
def test_kernels_and_the_two_tests(kernel, backend):
    X, settings = inputs_for(KERNELS[kernel]), {"backend": BACKENDS[backend], "random_state": 0}
    assert gplin.mmd_test(X, X, KERNELS[kernel], **settings).pvalue > 0.5
    dependent = gplin.hsic_test(X, X, KERNELS[kernel], KERNELS[kernel], **settings)
    assert (dependent.pvalue < 0.05) == (kernel != "constant")


@pytest.mark.parametrize("name", estimators())
def test_estimators_work_inside_a_pipeline_and_a_search(name):
    case = estimator(name)
    pipeline = Pipeline([("scale", StandardScaler()), ("model", case.model)])
    search = GridSearchCV(pipeline, {"model__kernel": ["matern"]}, scoring=lambda *_: 0, cv=2)
    inside = search.set_params(error_score="raise").fit(case.X, case.y).best_estimator_[-1]
    X = StandardScaler().fit_transform(case.X)
    assert_same(answers(inside, X), answers(case.using(kernel="matern").fit(X), X), 1e-9)
