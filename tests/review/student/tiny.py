"""A RoBERTa small enough to train in a second, and posts that it can learn."""

from functools import cache
from random import Random

from tokenizers import Tokenizer, models, pre_tokenizers, processors

from pamas import Post
from pamas.review.distillation.examples import Archived

WINDOW = 64
CUES = {True: ["miracle", "secret", "hoax"], False: ["study", "report", "census"]}
FILLERS = [f"w{number}" for number in range(40)]
MARKS = ["<s>", "<pad>", "</s>", "<unk>"]
WORDS = [*MARKS, *CUES[True], *CUES[False], *FILLERS, "refuted", "confirmed", "photo", "."]


@cache
def tokenizer():
    made = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    made.add_special_tokens(MARKS)
    made.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    return made


def save_model(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.RobertaConfig(
        vocab_size=len(WORDS),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=WINDOW + 2,
        initializer_range=0.1,
    )
    transformers.RobertaModel(config).save_pretrained(folder)
    wrapped = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer(), pad_token="<pad>")
    wrapped.save_pretrained(folder)
    return folder


def rows(count, with_cues=True):
    """Posts, and whether each is deceptive.

    Ask the model only about posts of this shape: five fillers and one cue. Its answer to any other
    is arbitrary, and differs between processors, since some train in bfloat16.
    """
    random = Random(0)
    for number in range(count):
        deceptive, words = random.random() < 0.4, random.sample(FILLERS, 5)
        if with_cues:
            words.insert(random.randrange(5), random.choice(CUES[deceptive]))
        yield Post(f"p{number}", f"a{number}", text=" ".join(words)), deceptive


def labelled(count):
    return [Archived(post, deceptive) for post, deceptive in rows(count)]


def word(deceptive):
    return "deceptive" if deceptive else "truthful"


def lines(count):
    return [{"id": post.id, "text": post.text, "label": word(each)} for post, each in rows(count)]
