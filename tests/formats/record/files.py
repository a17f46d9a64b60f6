"""An index of evidence, a student and a learned screen. Their networks are tiny, and made here."""

import re
from pathlib import Path
from random import Random

import msgspec
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from pamas import Post
from tests.formats import internals
from tests.formats.record.feed import plain
from tests.formats.recordings import command
from tests.review.evidence.checks import DOCUMENTS, REPEAT
from tests.review.student import tiny
from tests.support.feeds import write_lines

_QUERIES = REPEAT, "lemons curing cancers", "Is the bridge closing?", "bicycle taxes"
_CLAIMS = "Prices rose by {} percent", "The city spent {} million", "Crime fell in {} districts"
_CHAT = "Thank you all, {} times", "Good morning to my {} friends", "What a lovely day, number {}"


def record_index(folder, release):
    # Encoders are cached by name.
    encoder = Path(f"encoder-{release}")
    _save_encoder(encoder)
    index = internals.Index(folder, str(encoder), create=True)
    index.add([*DOCUMENTS, msgspec.structs.replace(DOCUMENTS[0], id="withdrawn")])
    index.remove(["withdrawn"])
    found = {
        query: {x.document.id: {"bm25": x.bm25, "cosine": x.cosine} for x in index.search(query)}
        for query in _QUERIES
    }
    return {
        "files": _files(folder) | _files(encoder),
        "index": str(folder),
        "encoder": str(encoder),
        "documents": plain(DOCUMENTS),
        "found": found,
    }


def record_student(folder):
    recipe = internals.Recipe(model=str(tiny.save_model(Path("tiny"))), min_steps=200, rate=0.005)
    manifest = internals.distill(tiny.labelled(500), folder, recipe, "cpu", print).manifest
    student, posts = internals.Student.load(folder, "post"), [x for x, _ in tiny.rows(520)][500:]
    return {
        "files": _files(folder),
        "folder": str(folder),
        "manifest": plain(manifest),
        "probes": plain(posts),
        "log_odds": [student.log_odds(post) for post in posts],
    }


def record_screen(folder):
    folder.mkdir()
    texts = {"checkworthy": _CLAIMS, "not_checkworthy": _CHAT}
    rows = [
        {"id": f"{label}-{n}", "text": shapes[n % 3].format(n), "label": label}
        for label, shapes in texts.items()
        for n in range(30)
    ]
    command("train-screen", write_lines(folder / "rows.jsonl", rows), "--out", folder / "screen")
    file = (folder / "screen").read_bytes()
    # Words of both kinds are mixed, so that the answers rest on many weights.
    random, words = Random(0), " ".join(_CLAIMS + _CHAT).format(*range(6)).split()
    posts = [Post(f"probe-{n}", text=" ".join(random.sample(words, 5))) for n in range(100)]
    answers = internals.LearnedScreen.decode(file).judge(posts).tolist()
    assert 20 < sum(answers) < 80
    return {"file": file, "probes": plain(posts), "is_worth_review": answers}


def _save_encoder(folder):
    import torch
    import transformers

    said = " ".join([*_QUERIES, *(each.text for each in DOCUMENTS)]).lower()
    words = ["<unk>", *sorted(set(re.findall(r"\w+", said)))]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<unk>"))
    tokenizer.normalizer = normalizers.Lowercase()
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=16,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=192,
        num_labels=1,
    )
    transformers.BertForSequenceClassification(config).save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))


def _files(folder):
    return {str(path): path.read_bytes() for path in sorted(folder.rglob("*")) if path.is_file()}
