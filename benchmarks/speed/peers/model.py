"""River's model: word 1-2-grams and indicators, into AdaGrad logistic regression."""

from collections import OrderedDict

from river import feature_extraction, linear_model, optim, stats

# Posts whose features are kept for a label, and labels that are kept for a post.
RECENT = 5000
# A cut of 0.5 flags too few posts of this feed to time, so the highest scores are flagged.
FLAGGED_SHARE = 0.02


class Model:
    """It lives in one process's memory, so a crash loses what it has learned."""

    def __init__(self) -> None:
        self._words = feature_extraction.BagOfWords(ngram_range=(1, 2))
        self._regression = linear_model.LogisticRegression(optimizer=optim.AdaGrad())
        self._cut = stats.RollingQuantile(1 - FLAGGED_SHARE, window_size=500)
        self._recent: OrderedDict[str, tuple[dict, str, str | None]] = OrderedDict()
        self.early_labels: OrderedDict[str, dict] = OrderedDict()

    def judge(self, post: dict) -> dict:
        features = self._words.transform_one(post.get("text") or "")
        for field in ("author_id", "item_id", "rating"):
            if field in post:
                features[field, post[field]] = 1
        probability = self._regression.predict_proba_one(features)[True]
        self._cut.update(probability)
        _keep(self._recent, post["id"], (features, post["author_id"], post.get("item_id")))
        return {
            "post_id": post["id"],
            "action": "flag" if probability > self._cut.get() else "pass",
            "probability": probability,
        }

    def learn(self, label: dict) -> dict | None:
        """Returns the label with its post's author and item, unless the post is yet to come."""
        if not (known := self._recent.pop(label["post_id"], None)):
            _keep(self.early_labels, label["post_id"], label)
            return None
        features, author, item = known
        self._regression.learn_one(features, label["label"] == "deceptive")
        return label | {"author_id": author, "item_id": item}


def _keep(recent: OrderedDict, key: str, value: object) -> None:
    recent[key] = value
    if len(recent) > RECENT:
        recent.popitem(last=False)
