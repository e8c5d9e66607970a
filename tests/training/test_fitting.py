import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge as Reference
from sklearn.linear_model import LogisticRegression

from watchog.training.fitting import KernelRidge, fit_kernel_logistic, fit_logistic

RNG = np.random.default_rng(0)
FEATURES = RNG.normal(size=(80, 3))
IS_TRUE = FEATURES @ [1, -2, 0] + RNG.logistic(size=80) > 0
EXPECTED = (
    LogisticRegression(alpha=1, fit_intercept=False, tol=1e-8).fit(FEATURES, IS_TRUE).coef_[0]
)


def test_yes_or_no_agrees_with_scikit_learn():
    fit = fit_logistic(FEATURES, IS_TRUE, np.zeros(3), penalty=0.5)
    assert fit.weights == pytest.approx(EXPECTED, abs=0.01)
    assert fit_logistic(FEATURES, IS_TRUE, np.zeros(3), 0.5, least=0).weights[1] == 0


def test_a_choice_between_two_classes_is_a_yes_or_no():
    features = np.stack([FEATURES, 0 * FEATURES], axis=1).reshape(-1, 3)
    fit = fit_logistic(features, np.column_stack([IS_TRUE, ~IS_TRUE]), np.zeros(3), penalty=0.5)
    assert fit.weights == pytest.approx(EXPECTED, abs=0.01)


def test_kernel_ridge_agrees_with_scikit_learn():
    products, targets = FEATURES @ FEATURES.T, FEATURES[:, :2] ** 2
    expected = Reference(alpha=0.3, kernel="precomputed").fit(products, targets).dual_coef_
    assert KernelRidge(products, 0.3).coefficients(targets) == pytest.approx(expected)


def test_kernel_logistic_regression_on_inner_products_is_the_linear_one():
    targets = np.column_stack([IS_TRUE, ~IS_TRUE]).astype(float)
    coefficients = fit_kernel_logistic(
        FEATURES @ FEATURES.T, np.zeros((80, 2)), np.array([0]), targets, np.ones(80)
    )
    assert FEATURES.T @ coefficients[:, 0] == pytest.approx(EXPECTED, abs=0.01)
