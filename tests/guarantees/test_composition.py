"""Every pairing converges by its own certificate, or is refused before any work.

The tables follow from what each method's mathematics needs, and nothing generates them. In them,
`+` works, `auto` works and is what "auto" picks, and `.` is refused.
"""

from functools import cache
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
from support import slow_if

import gplin
from gplin.core.registry import name_of
from gplin.storage.models import estimators

pytestmark = pytest.mark.filterwarnings("ignore:.*below its floor")


def table(text):
    """Return the entries of a table by their row and column."""
    columns, *rows = map(str.split, text.strip().splitlines())
    return {
        (row, column): entry
        for row, *entries in rows
        for column, entry in zip(columns, entries, strict=True)
    }


# exact needs Gaussian noise, and label_regression two classes. vb needs a Gaussian-shaped lower
# bound, which the exp(-exp(f)) of the Poisson, the gamma and the Weibull falls too fast to have.
# laplace needs a second derivative.
# With several latent functions: laplace needs log-concavity, ep needs probit margins, and kl
# needs a few functions for its quadrature and no impossible values, such as a negative precision.
METHODS = table("""
                           exact  laplace  ep    kl    vb  tap_naive  fv  label_regression  mcmc
gaussian                   auto   +        +     +     +   +          +   .                 +
probit                     .      +        auto  +     +   +          +   +                 +
logistic                   .      +        auto  +     +   +          +   +                 +
laplace                    .      .        auto  +     +   +          +   .                 +
student_t                  .      +        +     auto  +   +          +   .                 +
poisson                    .      +        +     auto  .   +          +   .                 +
negative_binomial          .      +        +     auto  +   +          +   .                 +
binomial                   .      +        +     auto  +   +          +   .                 +
gamma                      .      +        +     auto  .   +          +   .                 +
weibull                    .      +        +     auto  .   +          +   .                 +
log_normal                 auto   +        +     +     +   +          +   .                 +
ordinal                    .      +        auto  +     +   +          +   .                 +
softmax                    .      auto     .     .     .   .          .   .                 +
multinomial_probit         .      +        auto  .     .   .          .   .                 +
heteroscedastic            .      .        .     auto  .   .          .   .                 +
heteroscedastic_student_t  .      .        .     auto  .   .          .   .                 +
heteroscedastic_natural    .      auto     .     .     .   .          .   .                 +
""")
# fv needs the inverse of K, and each step of mcmc would cross the network.
METHODS_RULED_OUT = {"dense": [], "low_rank": ["fv"], "distributed": ["fv", "mcmc"]}

# Every solver needs a convex loss. admm needs one latent function, newton no corner, smo and
# coordinate a conjugate that is a box and a quadratic, and pcg the squared loss. The last three
# columns are what "auto" picks: for a dense matrix, for the kernel's own features, and at low rank.
SOLVING = table("""
                           admm  newton  smo  coordinate  pcg  matrix  features    low_rank
hinge                      +     .       +    +           .    smo     coordinate  coordinate
absolute                   +     .       +    +           .    smo     coordinate  coordinate
quantile                   +     .       +    +           .    smo     coordinate  coordinate
epsilon_insensitive        +     .       +    +           .    smo     coordinate  coordinate
squared_hinge              +     +       +    +           .    smo     coordinate  coordinate
huberized_hinge            +     +       +    +           .    smo     coordinate  coordinate
huber                      +     +       +    +           .    smo     coordinate  coordinate
squared                    +     +       +    +           +    newton  newton      pcg
laplace                    +     .       .    .           .    admm    admm        admm
gaussian                   +     +       .    .           .    newton  newton      newton
probit                     +     +       .    .           .    newton  newton      newton
logistic                   +     +       .    .           .    newton  newton      newton
poisson                    +     +       .    .           .    newton  newton      newton
negative_binomial          +     +       .    .           .    newton  newton      newton
binomial                   +     +       .    .           .    newton  newton      newton
gamma                      +     +       .    .           .    newton  newton      newton
weibull                    +     +       .    .           .    newton  newton      newton
log_normal                 +     +       .    .           .    newton  newton      newton
ordinal                    +     +       .    .           .    newton  newton      newton
softmax                    .     +       .    .           .    newton  newton      newton
multinomial_probit         .     +       .    .           .    newton  newton      newton
heteroscedastic_natural    .     +       .    .           .    newton  newton      newton
student_t                  .     .       .    .           .    .       .           .
heteroscedastic            .     .       .    .           .    .       .           .
heteroscedastic_student_t  .     .       .    .           .    .       .           .
""")
# By kernel and back end: the column that "auto" follows, and the solvers that are ruled out.
# coordinate needs features, pcg a low rank, and smo the rows on one machine.
SETTINGS = {
    ("rbf", "dense"): ("matrix", ["coordinate", "pcg"]),
    ("linear", "dense"): ("features", ["pcg"]),
    ("rbf", "low_rank"): ("low_rank", []),
    ("linear", "low_rank"): ("low_rank", []),
    ("rbf", "distributed"): ("low_rank", ["smo"]),
    ("linear", "distributed"): ("low_rank", ["smo"]),
}

# Rescaling the slack needs the best output at each cost, and a random field a sum over outputs.
DECODING = table("""
              margin_rescaled  structured_ramp  slack_rescaled  structured_logistic
multiclass    +                +                +               +
multilabel    +                +                +               +
chain         +                +                +               +
segmentation  +                +                .               +
f_beta        +                +                +               .
roc_area      +                +                .               .
ranking       +                +                .               .
matching      +                +                .               .
""")
# lbfgs needs a smooth loss. All three decode on one machine.
TRAINING = table("""
                     frank_wolfe  bundle  lbfgs
margin_rescaled      auto         +       .
structured_ramp      auto         +       .
slack_rescaled       auto         +       .
structured_logistic  +            +       auto
""")
ONE_EXAMPLE = ["f_beta", "roc_area"]  # which leaves no blocks to sweep, so "auto" picks bundle

# A cluster changes only where the low-rank products are formed. So it gets one case of each way in
# which a method or a solver asks for them, and one of each refusal that is its own.
# The back ends for series, maps and large tables meet every method in tests/backends/.
LOCAL = ["dense", "low_rank"]
METHODS_ON_A_CLUSTER = [
    ("gaussian", "exact"),
    *(("probit", method) for method in INFERENCE if method != "exact"),
    ("student_t", "laplace"),  # sites of negative precision
    ("student_t", "ep"),
    ("student_t", "kl"),
    ("softmax", "laplace"),  # several latent functions
    ("multinomial_probit", "ep"),
    ("heteroscedastic", "kl"),
    ("heteroscedastic_natural", "laplace"),
]
SOLVERS_ON_A_CLUSTER = [
    *(("squared", solver) for solver in SOLVERS),
    ("hinge", "coordinate"),  # a dual with a box
    ("hinge", "admm"),
    ("logistic", "newton"),  # a curvature that changes
    ("softmax", "newton"),  # several latent functions
    ("heteroscedastic_natural", "newton"),  # and a constraint
]


def pairings(parts, methods, on_a_cluster):
    return [*product(parts, methods, LOCAL), *((*pair, "distributed") for pair in on_a_cluster)]


def test_the_tables_hold_every_built_in_part_and_no_other():
    assert set(METHODS) == set(product(LIKELIHOODS, INFERENCE))
    assert set(SOLVING) == set(product(LOSSES, [*SOLVERS, "matrix", "features", "low_rank"]))
    assert set(DECODING) == set(product(SPACES, STRUCTURED_LOSSES))
    assert set(TRAINING) == set(product(STRUCTURED_LOSSES, STRUCTURED_SOLVERS))


@pytest.fixture
def fit_or_refuse(monkeypatch):
    def fit_or_refuse(case, refused=False):
        if refused:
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
    ("likelihood", "method", "backend"),
    [
        slow_if(method == "mcmc" and LIKELIHOODS[name].n_latent != 1, name, method, backend)
        for name, method, backend in pairings(LIKELIHOODS, INFERENCE, METHODS_ON_A_CLUSTER)
    ],
)
def test_likelihoods_and_inference(likelihood, method, backend, fit_or_refuse):
    entry = METHODS[likelihood, method]
    inference = "auto" if entry == "auto" else method
    if method == "mcmc":
        longer = likelihood.startswith(("hetero", "negative"))
        inference = QUICK_SAMPLER.replace(n_samples=192 if longer else 64)
    case = gp(LIKELIHOODS[likelihood], inference=inference, backend=BACKENDS[backend])
    model = fit_or_refuse(case, entry == "." or method in METHODS_RULED_OUT[backend])
    assert model is None or name_of(model.inference_) == method


@cache
def optimum(loss, kernel, backend):
    return machine(LOSSES[loss], kernel=kernel, backend=BACKENDS[backend], tol=1e-7).fit()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(
    ("loss", "solver", "backend"), pairings(LOSSES, SOLVERS, SOLVERS_ON_A_CLUSTER)
)
def test_losses_and_solvers(loss, solver, backend, kernel, fit_or_refuse):
    column, ruled_out = SETTINGS[kernel, backend]
    asked = "auto" if SOLVING[loss, column] == solver else solver
    case = machine(LOSSES[loss], kernel=kernel, solver=asked, backend=BACKENDS[backend])
    model = fit_or_refuse(case, SOLVING[loss, solver] == "." or solver in ruled_out)
    if model is not None:
        assert name_of(model.solver_) == solver
        other = optimum(loss, kernel, backend)  # two certificates must not contradict each other
        assert model.objective_ - model.duality_gap_ <= other.objective_ + 1e-7
        assert other.objective_ - other.duality_gap_ <= model.objective_ + 1e-7


@pytest.mark.parametrize(
    ("space", "loss", "solver", "backend"),
    [
        *product(SPACES, STRUCTURED_LOSSES, STRUCTURED_SOLVERS, LOCAL),
        *product(["multiclass"], ["structured_logistic"], STRUCTURED_SOLVERS, ["distributed"]),
    ],
)
def test_spaces_losses_and_solvers(space, loss, solver, backend, fit_or_refuse):
    entry = TRAINING[loss, solver]
    picked = solver == "bundle" if space in ONE_EXAMPLE else entry == "auto"
    settings = {"solver": "auto" if picked else solver, "backend": BACKENDS[backend], "C": 0.3}
    refused = "." in (entry, DECODING[space, loss]) or backend == "distributed"
    model = fit_or_refuse(structured(SPACES[space], loss=loss, **settings), refused)
    assert model is None or name_of(model.solver_) == solver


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
        model = fit_or_refuse(case)
        assert not hasattr(model, "backend") or name_of(model.backend_) == "dense"


@pytest.mark.parametrize(
    ("name", "backend"),
    [("GPRegressor", "low_rank"), ("RiskClassifier", "low_rank"), ("GPRegressor", "distributed")],
)
@pytest.mark.parametrize("kernel", KERNELS)
def test_kernels_at_low_rank(kernel, backend, name, fit_or_refuse):
    """Every kernel must reach the workers, but for a matrix that is already on one machine."""
    case = estimator(name, KERNELS[kernel], inputs_for(KERNELS[kernel]))
    refused = (kernel, backend) == ("precomputed", "distributed")
    fit_or_refuse(case.using(backend=BACKENDS[backend]), refused)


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
