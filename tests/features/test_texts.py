"""Free text, by TF-IDF and by a real embedding model."""

from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dal import Campaign, DalError, load
from dal.features import embeddings

TOPICS = {
    "billing": ["my invoice is wrong", "I was charged twice", "please refund the payment"],
    "shipping": ["the parcel never came", "where is my delivery", "the courier lost the box"],
}
OPENINGS = ["Hello,", "Hi team:", "Urgent!", "Good morning,", "Sorry, but", "Once again", "Well,"]


@pytest.fixture
def requests():
    rows = [
        (f"{opening} {text} {end}", topic)
        for opening, end in product(OPENINGS, ["today.", "again!"])
        for topic, texts in TOPICS.items()
        for text in texts
    ]
    return pd.DataFrame(rows, columns=["message", "topic"])


def test_tfidf_learns_classes_says_so_and_is_saved(dal, requests):
    requests.assign(topic=requests["topic"][:24]).to_csv("t.csv", index=False)
    line = "t.csv --target topic --text message --text-model tfidf"
    assert "TF-IDF" in "".join(dal(f"suggest {line} --count 4 --out batch.csv")[1:])
    dal(f"fit {line} --out model")
    new = pd.DataFrame({"message": ["a refund for this invoice", "lost parcel", None]})
    assert load("model").predict(new)["prediction"].tolist()[:2] == ["billing", "shipping"]


def test_text_beside_a_number_predicts_a_number(requests, random):
    table = requests.assign(size=random.uniform(size=len(requests)).round(2))
    truth = 5 * table.pop("topic").eq("billing") + 4 * table["size"]
    campaign = Campaign(
        table.assign(hours=truth[:30]), target="hours", text="message", text_model="tfidf"
    )
    assert (campaign.predict(table)["prediction"] - truth).abs().mean() < 0.3


def test_a_model_that_cannot_be_had_is_named(requests):
    with pytest.raises(DalError, match=r"no-such-folder"):
        Campaign(requests, target="topic", text="message", text_model="./no-such-folder")


@pytest.mark.skipif(not find_spec("sentence_transformers"), reason="the extra `text` is missing")
def test_embeddings_know_words_that_no_label_has_and_are_cached(requests, monkeypatch):
    monkeypatch.delenv("DAL_OFFLINE")
    embeddings.embedder.cache_clear()
    try:
        campaign = Campaign(requests[:24], target="topic", text="message")
    except DalError as error:
        pytest.skip(str(error))
    new = pd.DataFrame({"message": ["Overbilled on my credit card", "Postman did not show up"]})
    assert campaign.predict(new)["prediction"].tolist() == ["billing", "shipping"]
    expected = embeddings.embedder(embeddings.DEFAULT_MODEL)(new["message"])
    monkeypatch.setattr(embeddings.Embedder, "_model", None)
    found = embeddings.Embedder(embeddings.DEFAULT_MODEL)(new["message"])
    np.testing.assert_array_equal(found, expected)
    assert not any(b"Postman" in own.read_bytes() for own in Path("embeddings").rglob("*.*"))
