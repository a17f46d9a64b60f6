"""Word lists, mostly English, as a hash table that compiled code can read."""

from functools import cache
from importlib.resources import files

import numpy as np

from pamas.state.compiled import Floats, Ints
from pamas.state.features.tokens import Texts
from pamas.state.reading.dictionary import is_everyday, word_costs

# Columns of the table.
VALENCE, NEGATION, HEDGE, FIRST_PERSON, SOLICITATION, EVERYDAY = range(6)

_WORDS = {
    NEGATION: """not no never none nothing nobody neither nor without hardly barely cannot can't
        don't doesn't didn't isn't aren't wasn't weren't won't wouldn't couldn't shouldn't
        hasn't haven't hadn't ain't mustn't cant dont doesnt didnt isnt arent wasnt werent wont
        wouldnt couldnt shouldnt hasnt havent hadnt aint""",
    HEDGE: """maybe perhaps possibly probably apparently allegedly supposedly reportedly
        seemingly presumably might may could seem seems seemed appear appears appeared suggest
        suggests guess suppose somewhat roughly likely unlikely unconfirmed rumor rumour rumored
        rumoured alleged purported unclear""",
    FIRST_PERSON: "i me my mine myself i'm i've i'd i'll",
    SOLICITATION: """subscribe subscribers follow followers click visit check join signup register
        download share retweet repost donate vote please pls plz channel website page link free
        win earn cash money bonus giveaway discount promo coupon offer dm whatsapp telegram""",
}


@cache
def lexicon() -> tuple[Ints, Floats]:
    """Token hashes in an open-addressed table (0 is empty), and the row of traits of each.

    Valence, from -4 to 4, is from the VADER lexicon (Hutto and Gilbert, 2014).
    """
    vader = files("vaderSentiment").joinpath("vader_lexicon.txt").read_text("utf-8")
    rated = (line.split("\t") for line in vader.splitlines())
    entries = [(word, VALENCE, float(valence)) for word, valence, *_ in rated if word.isalpha()]
    entries += [(word, trait, 1.0) for trait, words in _WORDS.items() for word in words.split()]
    entries += [(word, EVERYDAY, 1.0) for word in filter(is_everyday, word_costs())]
    tokens = Texts([word for word, _, _ in entries]).tokens
    hashes = tokens.hashes[tokens.bounds[:-1]].tolist()

    keys = [0] * (1 << 15)
    traits = np.zeros((len(keys), EVERYDAY + 1), np.float32)
    for digest, (_, trait, value) in zip(hashes, entries, strict=True):
        slot = digest % len(keys)
        while keys[slot] not in (0, digest):
            slot = (slot + 1) % len(keys)
        keys[slot] = digest
        traits[slot, trait] = value
    return np.array(keys, np.int64), traits
