"""Work is sized against the process's own limit, and refused before it starts."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from sklearn import decomposition

import gplin

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))
import numpy as np, gplin
from gplin.backends import LowRank
X = np.random.default_rng(0).normal(size=(200_000, 2))
y = X[:, 0]
gp = gplin.GPRegressor(optimize=False).fit(X[:30], y[:30])
classes = gplin.GPClassifier(optimize=False).fit(X[:30], np.arange(30) % 3)
huge, given = LowRank(rank=10**5), {"optimize": False}
"""
OVERSIZED = {
    "gp.predict(X, return_cov=True)": "fewer rows",
    "gp.predict_latent(X, return_cov=True)": "fewer rows",
    "classes.predict_latent(X[:5000], return_cov=True)": "fewer rows",
    "classes.sample_posterior(X[:5000])": "fewer rows",
    "gp.sample_posterior(X, 10**6)": "n_samples",
    "gp.sample_posterior(X[:5], 10**10)": "n_samples",
    "gp.sample_prior(X[:5], 10**10)": "n_samples",
    "gplin.GPRegressor().sample_prior(X)": "fewer rows",
    "gp.choose_inputs(X, targets=X)": "fewer candidates",
    "gp.kernel_(X)": "block",
    "gplin.GPRegressor(backend='dense').fit(X[:12_000], y[:12_000])": "low_rank",
    "gplin.GPRegressor(backend=huge).fit(X, y)": "Lower the rank",
    "gplin.GPRegressor(backend=LowRank(inducing=X)).fit(X, y)": "fewer inducing",
    "gplin.RiskRegressor(backend=huge, C=1.0).fit(X, y)": "Lower the rank",
    "gplin.KernelPCA(backend=huge).fit(X)": "Lower the rank",
    "gplin.KernelPCA(n_components=10**9).fit(X[:50])": "n_components",
    "gplin.GPClassifier('laplacian', backend=LowRank(rank=500), **given)"
    ".fit(X[:600], np.arange(600) % 30)": "rank",
    "gplin.GPClassifier(inference=gplin.inference.MCMC(n_samples=10**10), **given)"
    ".fit(X[:30], y[:30] > 0)": "n_samples",
    "gplin.mmd_test(X[:20], X[20:40], n_permutations=10**10)": "n_permutations",
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_oversized_work_is_refused_under_a_cap_of_two_gigabytes():
    each = "try: {}; print()\nexcept ValueError as error: print(error)\n"
    script = CAPPED + "".join(map(each.format, OVERSIZED))
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr[-2000:]
    for (call, remedy), said in zip(OVERSIZED.items(), run.stdout.splitlines(), strict=True):
        assert remedy in said and " GB" in said and "may use 1." in said, call


@pytest.mark.parametrize(
    ("groups", "files", "limits"),
    [
        ("0::/", {"memory.max": "1000"}, [1000]),
        ("0::/a/b", {"a/b/memory.max": "max", "a/memory.max": "2000"}, [2000]),
        ("5:cpu:/a\n4:memory:/a", {"memory/a/memory.limit_in_bytes": "3000"}, [3000]),
        ("4:memory:/docker/unseen", {"memory/memory.limit_in_bytes": "4000"}, [4000]),
        ("0::/a", {}, []),
        (None, {}, []),
    ],
)
def test_control_groups_of_both_versions(groups, files, limits, tmp_path):
    from gplin.core.memory import _group_limits

    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert list(_group_limits(tmp_path)) == limits


def test_a_container_moves_auto_to_low_rank_sooner(monkeypatch, request):
    from gplin.core import memory

    monkeypatch.setattr(memory, "_group_limits", lambda _: [10**8])
    memory.memory_budget.cache_clear()
    request.addfinalizer(memory.memory_budget.cache_clear)
    X = np.random.default_rng(0).normal(size=(2000, 2))
    assert gplin.GPRegressor(optimize=False).fit(X, X[:, 0]).backend_.low_rank
    assert memory.memory_budget.cache_info().misses == 1


def peak(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_kernel_pca_keeps_no_matrix_beyond_its_cache():
    X = np.random.default_rng(0).normal(size=(2000, 3)) * [3, 2, 1]
    model = gplin.KernelPCA(
        gplin.kernels.RBF(lengthscale=2.0), backend=gplin.backends.Dense(cache_mb=1)
    )
    found, most = peak(lambda: model.fit_transform(X))
    right = decomposition.KernelPCA(2, kernel="rbf", gamma=1 / 8).fit_transform(X)
    np.testing.assert_allclose(abs(found), abs(right), atol=1e-6)
    assert most < 8 * 2000**2 * 0.75


@pytest.mark.parametrize("name", ["rbf", "matern", "linear", "polynomial"])
def test_empty_columns_cost_a_gps_search_nothing(name):
    thin = sparse.random_array((40, 20), density=0.2, format="csr", random_state=0)
    wide = sparse.csr_array((thin.data, thin.indices * 10**5, thin.indptr), (40, 2 * 10**6))
    y = np.sin(thin @ np.arange(20.0))
    narrow, model = (gplin.GPRegressor(name, optimize=False).fit(X, y) for X in (thin, wide))
    slopes, most = peak(model.log_evidence_gradient)
    assert most < 10**6  # less than a byte a column
    assert slopes == pytest.approx(narrow.log_evidence_gradient())
    np.testing.assert_allclose(model.predict(wide, True), narrow.predict(thin, True))
