"""TUTOR's stages, and its runs."""

from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.mixture import GaussianMixture

from conftest import designs, graded, without_times
from dal.datasets.splits import split_for_tutor
from dal.features.decoding import decode
from dal.models.saved import load
from dal.seeds import derive
from dal.settings import RunSettings, SamplerSettings, TutorSettings
from dal.surrogates.committee import metric, ridge, trees
from dal.surrogates.committee.blending import blend_weights
from dal.tutor import densities, integrity, local, members, samplers
from dal.tutor.audit import column_scales
from dal.tutor.data import prepare
from dal.tutor.fitting import GRID, plain_network, refitted, validation_error
from dal.tutor.growth import growths

ROWS, MIXING, NEW = np.split(np.random.default_rng(0).normal(size=(223, 3)), [200, 203])
ROWS = ROWS @ MIXING


def material(frame):
    labels = np.arange(len(frame)) % 2
    return prepare(frame, labels, "classification", RunSettings(), 0, torch.device("cpu"))


def test_densities_equal_scipys():
    normal = stats.multivariate_normal(ROWS.mean(0), np.cov(ROWS.T, ddof=0) + 0.01 * np.eye(3))
    np.testing.assert_allclose(densities.normal_of(ROWS, 0.01).log_density(NEW), normal.logpdf(NEW))
    fit = densities.mixture_of(ROWS, 3, 0.01, seed=0)
    parts = zip(fit.shares, fit.means, fit.factors, strict=True)
    mixed = sum(
        share * stats.multivariate_normal(mean, f @ f.T).pdf(NEW) for share, mean, f in parts
    )
    np.testing.assert_allclose(fit.log_density(NEW), np.log(mixed))
    theirs = GaussianMixture(3, reg_covar=0.01, tol=1e-2, random_state=0).fit(ROWS)
    assert fit.aic(ROWS) == pytest.approx(theirs.aic(ROWS))


def test_kernel_scores_are_exact_in_high_dimensions(random):
    centres, new = random.normal(size=(30, 150)), random.normal(size=(5, 150))
    each = [stats.norm(centre, 0.2).logpdf(new).sum(1) for centre in centres]
    expected = np.logaddexp.reduce(each) - np.log(30)
    np.testing.assert_allclose(densities.Kernels(centres, 0.2).log_density(new), expected)


def test_tuning_finds_planted_clusters_and_samples_follow_them(random):
    rows = random.normal(size=(600, 2)) * 0.2 + 5 * random.integers(3, size=(600, 1))
    fit = densities.tuned_mixture(rows[:400], rows[400:], seed=0)
    assert len(fit.shares) in (3, 4)
    drawn = fit.sample(20_000, random)
    np.testing.assert_allclose(np.cov(drawn.T), np.cov(rows[:400].T), rtol=0.05)
    assert abs(np.corrcoef(np.arange(20_000), drawn[:, 0])[0, 1]) < 0.03  # not sorted by component
    assert 0.04 < densities.tuned_kernels(rows[:400], rows[400:]).bandwidth < 0.2


@pytest.fixture(params=samplers.SAMPLERS)
def sample(request):
    if request.param == "ctgan" and not find_spec("ctgan"):
        pytest.skip("the extra ctgan is not installed")

    def draw(frame):
        encoder, data = material(frame)
        rows = samplers.draw(request.param, data, SamplerSettings(rows=4000, epochs=2))
        return decode(rows, encoder, frame)

    return draw


def test_rows_to_share_keep_clear_of_real_ones_where_room_is_short():
    flags = np.random.default_rng(0).random((400, 40)) < 0.25
    data = material(pd.DataFrame(flags.astype(int)).add_prefix("x"))[1]
    rows = local._draw(data.x, data.y, data.layout, (5, 1.0), 2000, np.random.default_rng(0))
    scale = column_scales(data.x)
    gaps = np.sort(cdist(data.x / scale, data.x / scale))[:, 1]
    assert 0 < len(rows) < 2000 and (cdist(rows / scale, data.x / scale) > gaps - 1e-3).all()


def test_a_table_with_no_room_between_its_rows_still_gives_as_many_as_asked():
    flags = np.random.default_rng(0).random((200, 2)) < 0.5
    data = material(pd.DataFrame(flags.astype(int)).add_prefix("x"))[1]
    assert local.local_rows(data, 500, np.random.default_rng(0)).shape == (500, data.x.shape[1])


def test_awkward_columns_keep_their_nature(sample, random):
    frame = designs(500).drop(columns="yield")
    frame = frame.assign(
        fixed=7.25, twin=frame["heat"], code=pd.Categorical(random.choice([0, 10, 20], 500))
    )
    frame.loc[3:7, "solvent"] = "rare"
    made = sample(frame)
    assert (
        list(made) == list(frame)
        and set(made["fixed"]) == {7.25}
        and set(made["code"]) == {0, 10, 20}
    )
    assert (made["hours"] % 1 == 0).all() and made["hours"].between(1, 48).all()
    assert set(made["solvent"]) == set(frame["solvent"])
    assert 0 < made["dose"].isna().mean() < 0.6 and made.drop(columns="dose").notna().all(axis=None)


def test_ten_rows_of_thirty_columns(sample, random):
    made = sample(pd.DataFrame(random.normal(size=(10, 30))).add_prefix("x"))
    assert made.shape == (4000, 30) and np.isfinite(made).all(axis=None) and (made.std() > 0).all()


def planted():
    random = np.random.default_rng(0)
    sugar = random.uniform(60, 200, 600)
    columns = {
        "sugar": sugar,
        "age": random.uniform(20, 80, 600),
        "ill": np.where(sugar > 140, "yes", "no"),
    }
    frame = pd.DataFrame(
        columns | {"eyes": random.choice(["brown", "blue", "green"], 600, p=[0.6, 0.3, 0.1])}
    )
    return frame, *material(frame)


def test_the_integrity_check_enforces_a_rule_and_leaves_an_unrelated_category_its_shares():
    frame, encoder, data = planted()
    rows = samplers.draw("normal", data, SamplerSettings(rows=8000))
    before, after = (
        decode(x, encoder, frame) for x in (rows, rows[integrity.plausible(data, rows)])
    )
    broken = [((made["sugar"] > 140) != (made["ill"] == "yes")).mean() for made in (before, after)]
    assert broken[0] > 0.1 and broken[1] < 0.01
    np.testing.assert_allclose(
        *(made["eyes"].value_counts(True) for made in (before, after)), atol=0.02
    )


def test_a_check_that_rejects_every_row_ends_and_says_why(monkeypatch):
    said = []
    monkeypatch.setattr(integrity, "notice", said.append)
    frame, encoder, data = planted()
    rows = encoder.transform(frame.assign(ill=frame["ill"].map({"yes": "no", "no": "yes"})))
    assert integrity.plausible(data, rows).all() and "would reject" in said[0]


def test_the_kernel_machine_equals_kernel_ridge_and_learns_its_metric():
    x = torch.randn(150, 6, generator=torch.Generator().manual_seed(0))
    y = x[:, :1].sin()
    model = metric.fit_kernel(x[:100], y[:100])
    z = (x @ model.metric).double()
    gram = (-torch.cdist(z, z[:100])).exp()
    fits = (
        KernelRidge(own, kernel="precomputed").fit(gram[:100], y[:100] - model.mean)
        for own in ridge.RIDGES
    )
    assert (
        min(
            np.abs(fit.predict(gram[100:]) - (model(x[100:]) - model.mean).numpy()).max()
            for fit in fits
        )
        < 0.01
    )
    assert model.metric[0].norm() > 2 * model.metric[1:].norm(dim=1).max()


def test_blend_weights_recover_a_planted_mix(random):
    scores = random.normal(size=(3, 4000, 4))
    logits = 2 * scores[0] + 0.5 * scores[1]
    y = np.eye(4)[(logits + random.gumbel(size=logits.shape)).argmax(1)]
    np.testing.assert_allclose(blend_weights(scores, y), [2, 0.5, 0], atol=0.12)
    np.testing.assert_allclose(
        blend_weights(scores[..., :1], logits[:, :1] / 2.5), [0.8, 0.2, 0], atol=0.02
    )


def test_a_blend_of_members_that_nearly_agree_goes_to_the_one_that_is_right(random):
    y = random.normal(size=(1000, 1)) * 0.01
    scores = y + random.normal(size=(3, 1000, 1)) * np.array([1e-4, 2e-3, 2e-3])[:, None, None]
    np.testing.assert_allclose(blend_weights(scores, y), [1, 0, 0], atol=0.02)


def test_forests_on_threads_score_rows_as_scikit_learn_does(monkeypatch, random):
    monkeypatch.setattr(trees, "CHUNK", 7)
    _, data = material(pd.DataFrame(random.normal(size=(60, 4))).add_prefix("x"))
    (member,), new = members.MEMBERS["trees"](data, 0.1), random.normal(size=(30, 4))
    forest = ExtraTreesClassifier(12, max_features=2, random_state=data.seed)
    expected = forest.fit(data.x, data.labels).predict_proba(new)
    np.testing.assert_allclose(member.score(new), np.log(expected + 0.01), rtol=1e-6)


def test_only_the_refitted_dnn1_has_learned_the_validation_rows(random):
    _, data = material(pd.DataFrame(random.normal(size=(100, 12))).add_prefix("x"))
    plain = plain_network(data, effort=0.2)  # the labels are noise, so they can only be memorised
    assert validation_error(refitted(plain, data, 0.2), data) == 0 < validation_error(plain, data)


@pytest.mark.parametrize(("labelled", "kept"), [(800, 50), (100, 10), (8, 8)])
def test_a_share_keeps_enough_labels_and_the_same_test_rows(labelled, kept):
    whole, part = (split_for_tutor(1000, TutorSettings(labelled, s), 0) for s in (1, 1 / 16))
    assert part[0].tolist() == whole[0][:kept].tolist() and part[1].tolist() == whole[1].tolist()


def test_every_iteration_grows_neurons_and_connections():
    ways = RunSettings().growth.ways
    assert [growths(ways, i) for i in range(3)] == [
        ["neuron", way] for way in ("gradient", "full", "gradient")
    ]
    assert growths(["neuron"], 1) == ["neuron"] and growths(["full"], 1) == ["full"]


@pytest.fixture
def run(dal):
    def call(experiment, out, *words, table=None, status=0):
        (graded() if table is None else table).to_csv("t.csv", index=False)
        line = f"run experiment={experiment} budget=smoke repeats=1 tutor.labelled=150 out={out}"
        done = dal(
            f"{line} dataset=table dataset.path=t.csv dataset.target=yield", *words, status=status
        )
        return done if status else without_times(out).set_index("model")

    return call


def test_the_papers_recipe_and_ours_share_dnn1s_shape_and_count_what_they_save(run):
    paper, ours = (
        run("tutor", "a", "tutor.effort=0.15"),
        run("tutor_plus", "b", "tutor.max_params=120", "tutor.effort=0.15"),
    )
    assert list(paper.index) == ["teacher", "dnn1", "scheme_a", "scheme_b", "dnn2", "dnn3"]
    assert list(paper) == [
        "dataset",
        "seed",
        "repeat",
        "n_train",
        "val_accuracy",
        "test_accuracy",
        "params",
        "flops",
    ]
    assert set(paper["n_train"]) == {120} and set(ours["n_train"]) == {150}
    shared = ["val_accuracy", "params", "flops"]
    assert paper.loc["dnn1", shared].equals(ours.loc["dnn1", shared])
    sizes, scores = paper["params"], paper["val_accuracy"]
    assert sizes["scheme_b"] > 2 * sizes["dnn1"] == 2 * sizes["scheme_a"] > 2 * 4.7 * sizes["dnn3"]
    assert scores["dnn2"] == max(scores["scheme_a"], scores["scheme_b"])
    for metrics, out in ((paper, "a"), (ours, "b")):
        assert load(Path(out, "models/t-0")).cost == tuple(metrics.loc["dnn3", ["params", "flops"]])
    assert 80 < ours.loc["dnn3", "params"] <= 120 and ours.loc["dnn3", "test_accuracy"] > 0.8


@pytest.mark.parametrize("experiment", ["tutor", "tutor_plus"])
def test_test_rows_change_no_sample_label_or_choice(run, experiment):

    table = graded()
    _, test = split_for_tutor(300, TutorSettings(labelled=150), derive(0, 0, "split"))
    table.loc[test, ["heat", "solvent", "yield"]] = 5000, "oil", "unheard of"
    few = "sampler.rows=500"
    first, second = run(experiment, "a", few), run(experiment, "b", few, table=table)
    pd.testing.assert_frame_equal(
        *(metrics.drop(columns="test_accuracy") for metrics in (first, second))
    )
    assert len({Path(out, "models/t-0/model.json").read_text() for out in "ab"}) == 1
    assert not second["test_accuracy"].any()


def test_pca_is_paid_for(run):
    metrics = run("tutor", "a", "tutor.pca=3", "tutor.shrink=none", "scheme=a", "sampler=kde")
    inputs = 1 + 1 + 3  # a component, a flag for gaps and the solvents
    grid = [sum(a * b for a, b in pairwise([inputs, *hidden, 3])) for hidden in GRID]
    assert metrics.loc["dnn2", "flops"] / 2 - 3 in grid  # the projection has 3 weights


def test_one_class_and_too_many_labels_are_named(run):
    assert (
        "only one class, 'same'"
        in run("tutor", "a", table=graded().assign(**{"yield": "same"}), status=2).err
    )
    assert "the table has 300" in run("tutor", "b", "tutor.labelled=301", status=2).err
