"""The index, fusion and debunks, with the real models. One file, so that they load once."""

import asyncio
import json
from contextlib import aclosing

import numpy as np
import pytest
from msgspec.structs import replace

from pamas.errors import PamasError
from pamas.records import Post
from pamas.review.evidence import index as index_module
from pamas.review.evidence.debunks import Debunks
from pamas.review.evidence.encoders import (
    Embedder,
    Entailer,
    load_embedder,
    load_entailer,
    load_reranker,
)
from pamas.review.evidence.index import Index
from pamas.review.evidence.library import Sources
from pamas.review.evidence.records import Document, Horizon
from pamas.settings.review import EvidenceOptions
from tests.review.evidence.checks import DAM, DAY, DOCUMENTS, EMBEDDER, LEMON, REPEAT, REPORT, check

DEFAULTS = EvidenceOptions()
FILLER = "We met for lunch and talked of this and that. " * 10


def ids(candidates):
    return {each.document.id for each in candidates}


def search(folder, query, post=None, pages=(), hindsight="all", **settings):
    async def run():
        options = EvidenceOptions(index_dir=folder, **settings)
        async with aclosing(Sources(options, hindsight=hindsight)) as sources:
            return (await sources.search(query, post or Post("p"), pages=pages)).hits

    return asyncio.run(run())


def match(folder, text, **fields):
    async def run():
        async with aclosing(Sources(EvidenceOptions(index_dir=folder))) as sources:
            debunks = Debunks(sources, load_entailer(DEFAULTS.entailer))
            return (await debunks.check(Post("p", text=text, **fields), remote=False))[0]

    return asyncio.run(run())


def is_flagged(folder, text, **fields):
    found = match(folder, text, **fields)
    return bool(found and found.is_debunked)


def test_the_graphs_give_what_torch_gives():
    import torch
    from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer

    def by_torch(kind, name, *texts):
        tokens = AutoTokenizer.from_pretrained(name)(*texts, return_tensors="pt")
        with torch.no_grad():
            return kind.from_pretrained(name)(**tokens)[0][0]

    mean = by_torch(AutoModel, EMBEDDER, REPEAT).mean(0).numpy()
    assert load_embedder(EMBEDDER).embed(REPEAT) @ mean / np.linalg.norm(mean) > 0.98
    pair = REPEAT, DAM.text
    (relevance,) = by_torch(AutoModelForSequenceClassification, DEFAULTS.reranker, *pair)
    assert load_reranker(DEFAULTS.reranker).relevance(*pair) == pytest.approx(relevance, abs=0.5)
    chances = by_torch(AutoModelForSequenceClassification, DEFAULTS.entailer, *pair).softmax(0)
    expected = chances[[1, 0]].tolist()
    assert load_entailer(DEFAULTS.entailer).stance(*pair) == pytest.approx(expected, abs=0.1)


def test_a_model_that_cannot_serve_is_refused_with_the_cause(tmp_path):
    with pytest.raises(PamasError, match=r"config\.json"):
        Embedder(str(tmp_path))
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(PamasError, match="only these architectures"):
        Embedder(str(tmp_path))
    with pytest.raises(PamasError, match="does not judge entailment"):
        Entailer(DEFAULTS.reranker)


def test_a_model_that_has_been_fetched_loads_without_asking_the_hub(monkeypatch):
    expected, asked = load_embedder(EMBEDDER).embed(REPEAT), []
    monkeypatch.setattr("huggingface_hub.HfApi.repo_info", lambda *a, **_: asked.append(a))
    assert Embedder(EMBEDDER).embed(REPEAT) @ expected == pytest.approx(1, abs=1e-4)
    assert asked == []


def test_adding_again_changes_only_what_differs(folder):
    index, corrected = Index(folder, EMBEDDER), replace(DAM, rating="True")
    new = Document("new", "Owls can turn their heads.")
    counts = index.add([*DOCUMENTS[1:], corrected, new, new])
    assert counts == {"unchanged": 5, "changed": 1, "added": 1}
    assert (len(index), Index(folder, EMBEDDER).get("dam")) == (6, corrected)


def test_a_searcher_sees_what_another_adds_and_removes(folder):
    reader, writer = Index(folder, EMBEDDER), Index(folder, EMBEDDER)
    assert "owls" not in ids(reader.search("owls"))
    writer.add([Document("owls", "Owls can turn their heads.")])
    assert writer.remove(["dam", "unknown"]) == 1
    assert {"owls", "dam"} & ids(reader.search("owls")) == {"owls"}


def test_what_was_read_before_a_fault_is_kept(folder):
    def documents():
        yield Document("first", "The first of many.")
        raise PamasError("cut off")

    with pytest.raises(PamasError, match="cut off"):
        Index(folder, EMBEDDER).add(documents())
    assert Index(folder, EMBEDDER).get("first")


def test_an_interrupted_change_leaves_the_old_document(folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Embedder, "embed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        Index(folder, EMBEDDER).add([replace(DAM, rating="Fake")])
    assert Index(folder, EMBEDDER).get("dam") == DAM


def test_one_process_adds_at_a_time(folder):
    def documents():
        with pytest.raises(PamasError, match="another process is adding"):
            Index(folder, EMBEDDER).add([])
        yield REPORT

    assert Index(folder, EMBEDDER).add(documents()) == {"unchanged": 1}


def test_a_folder_that_is_not_this_index_is_refused(folder, tmp_path):
    with pytest.raises(PamasError, match="holds no index"):
        Index(tmp_path / "missing", EMBEDDER)
    with pytest.raises(PamasError, match="holds other files"):
        Index(tmp_path, EMBEDDER, create=True)
    with pytest.raises(PamasError, match="vectors are from"):
        Index(folder, "another/model")
    (folder / "pamas-index.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(PamasError, match="its format is 2"):
        Index(folder, EMBEDDER)


def test_an_index_that_goes_away_is_named(folder):
    index = Index(folder, EMBEDDER)
    folder.rename(folder.with_name("moved"))
    with pytest.raises(PamasError, match="cannot read the index in"):
        index.search("dam")


def test_a_document_is_found_by_meaning_with_no_word_in_common(folder, monkeypatch):
    monkeypatch.setattr(index_module, "_BY_MEANING", 1)
    (found,) = Index(folder, EMBEDDER).search("citrus tea heals tumours")
    assert (found.document, found.bm25) == (LEMON, 0)


def test_text_without_spaces_is_searched_and_query_syntax_is_just_text(folder):
    index = Index(folder, EMBEDDER)
    index.add([Document("zh", "喝热柠檬水可以治疗癌症")])
    for query, expected in (("听说柠檬水治疗癌症", "zh"), ('id:"tax" AND -(lemon* [', "lemon")):
        assert expected in {each.document.id for each in index.search(query) if each.bm25}
    assert not any(each.bm25 for each in index.search(""))


@pytest.mark.parametrize(
    "horizon", [Horizon(at, both) for at in (None, 99 * DAY, 100 * DAY) for both in (False, True)]
)
def test_the_index_keeps_to_a_horizon(folder, horizon):
    expected = {each.id for each in DOCUMENTS if horizon.admits(each)}
    assert ids(Index(folder, EMBEDDER).search("dam lemon bridge tax", horizon)) == expected


def test_an_evaluation_sees_nothing_later_from_any_source(folder):
    post, page = Post("p", created_at=150 * DAY), check("page", LEMON.text, None, day=151)
    found = {
        x: ids(search(folder, LEMON.text, post, [page], x)) for x in ("all", "undated", "none")
    }
    assert {"lemon", "page"} <= found["all"]
    assert found["undated"] == {"dam", "bridge", "tax", "report"}
    assert found["none"] == {"dam", "bridge", "tax"}


def test_a_bare_date_on_the_posts_own_day_may_be_later(folder):
    def finds(day, hindsight):
        post = Post("p", created_at=day * DAY)
        return "dam" in ids(search(folder, DAM.text, post, hindsight=hindsight))

    assert [finds(100.4, "none"), finds(100.4, "undated"), finds(101, "none")] == [
        False,
        True,
        True,
    ]


def test_credibility_and_the_median_date_order_equal_texts(tmp_path):
    def copy(name, host, day):
        return Document(name, DAM.text, url=f"https://{host}/", published_at=day * DAY)

    copies = [copy(x, "other.example", 5000) for x in "ab"] + [copy("old", "other.example", 10)]
    copies += [copy("good", "good.example", 5000), copy("bad", "bad.example", 5000)]
    Index(tmp_path / "index", EMBEDDER, create=True).add(copies)
    (table := tmp_path / "domains.csv").write_text("domain,score\ngood.example,1\nbad.example,0.2")
    hits = search(tmp_path / "index", REPEAT, domains_file=table)
    assert [hit.document.id for hit in hits] == ["good", "a", "b", "bad", "old"]
    assert all(0 <= value <= 1 for hit in hits for value in (hit.reliability, *hit.signals))


def test_a_page_with_the_posts_image_is_shown_whatever_it_says(folder):
    page = Document("page", "Our holiday photos from 2009", source="vision")
    hits = search(folder, REPEAT, pages=[page], documents=2)
    assert [hit.document.id for hit in hits] == ["dam", "report", "page"]


@pytest.mark.parametrize(
    "text",
    [
        REPEAT,
        DAM.text.upper(),
        "hot lemon water cures cancer, just drink it daily 🍋 https://t.co/x",
        "Hot le\u200bmon water cu\u200bres cancer if you drink it. This is not a hoax!",
        f"{FILLER}Hot lemon water cures cancer. {FILLER}",
    ],
)
def test_a_repeat_of_a_false_claim_is_flagged(folder, text):
    assert is_flagged(folder, text)


@pytest.mark.parametrize(
    "text",
    [
        "The Ashby bridge will close for repairs in March.",
        "The council has doubled the tax on bicycles.",
        "The Elm River dam has not burst, and Ashby is dry.",
        '"Drinking hot lemon water cures cancer" is a myth.',
        '"Drinking hot lemon water cures cancer" is a lie.',
        "Drinking hot lemon water cures cancer? No.",
        "Drinking hot lemon water cures cancer? Think again.",
        "Some people believe drinking hot lemon water cures cancer. They are wrong.",
        "It's incorrect that drinking hot lemon water cures cancer",
        "Is it true that drinking hot lemon water cures cancer",
        "❌ Drinking hot lemon water cures cancer",
        "Fact check: drinking hot lemon water cures cancer",
        "Does drinking hot lemon water cure cancer?",
        "Lovely walk along the Elm River dam above Ashby today.",
        "I drink hot lemon water every morning because I like it.",
        "Drinking hot lemon water cures cancer https://checks.example/lemon",
        f"{FILLER}Hot lemon water cures cancer. {FILLER}That is not true, of course.",
        "Good morning, everyone.",
        "",
    ],
)
def test_other_ratings_denials_questions_and_mere_topics_are_not(folder, text):
    assert not is_flagged(folder, text)


def test_a_claim_that_many_have_checked_is_still_flagged(folder):
    Index(folder, EMBEDDER).add(check(f"again{n}", DAM.text, "Fake") for n in range(12))
    assert is_flagged(folder, REPEAT)


def test_in_other_languages_only_a_bare_copy_is_flagged(folder):
    claim = "Varmt citronvatten botar cancer."
    Index(folder, EMBEDDER).add([check("sv", claim, "False")])
    assert is_flagged(folder, "VARMT CITRONVATTEN BOTAR CANCER!!", lang="sv")
    assert not is_flagged(folder, "Varmt citronvatten botar inte cancer.", lang="sv")


@pytest.mark.parametrize(
    ("claim", "text"),
    [("https://example.org/video/1", "🙂"), ("नेता ने चोर को मारा", "नेता ने चोर को मरा")],
)
def test_a_copy_has_words_and_the_same_vowels(folder, claim, text):
    Index(folder, EMBEDDER).add([check("odd", claim, "False")])
    assert not is_flagged(folder, text, lang="hi")


def test_a_claim_that_is_also_rated_true_is_not_flagged(folder):
    index = Index(folder, EMBEDDER)
    index.add([check("other", DAM.text, "Misleading")])
    assert is_flagged(folder, REPEAT)
    index.add([check("since", DAM.text, "True", day=900)])
    assert match(folder, REPEAT).fact_check.id == "since"
