"""The catalogue is current, and its tables say what `fit` does."""

import re

import pytest

import gplin
from gplin.checks.fits import sample_problem
from gplin.core.part import assembled
from gplin.core.registry import KINDS, owners
from gplin.losses.base import takes_labels
from tools.catalogue import PATH, catalogue


def test_the_catalogue_is_current():
    assert PATH.read_text("utf-8") == catalogue(), "run python -m tools.catalogue"


def test_every_built_in_part_has_a_row_with_its_notebook():
    text = catalogue()
    for kind in KINDS:
        listing = text.split(f"## {kind.capitalize()}\n")[1].split("\n## ")[0]
        for name in (name for name, by in owners(kind).items() if by == ["gplin"]):
            assert re.search(rf"^\| `{name}` \| \S+\.ipynb\) \| \w", listing, re.M), name


def test_the_table_of_inference_methods_is_what_fit_does():
    section = catalogue().split("### Likelihoods and inference methods")[1]
    header, _, *rows = (
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in re.search(r"(^\|.*\n)+", section, re.M)[0].splitlines()
    )
    seen = set()
    for name, *answers in (row for row in rows if row[0] in gplin.parts("likelihoods")):
        likelihood = assembled("likelihoods", name)
        estimator = gplin.GPClassifier if takes_labels(likelihood) else gplin.GPRegressor
        model = estimator(gplin.kernels.RBF(), likelihood, optimize=False)
        X, y = sample_problem(model)
        for method, answer in zip(header[1:], answers, strict=True):
            if method not in gplin.parts("inference"):
                continue
            seen.add(answer[:2])
            if answer == "**auto**":
                chosen = model.set_params(inference="auto").fit(X, y).inference_
                assert type(chosen) is type(assembled("inference", method))
            elif answer != "yes":
                with pytest.raises(gplin.IncompatibleParts):
                    model.set_params(inference=method).fit(X, y)
    assert seen == {"ye", "no", "**"}
