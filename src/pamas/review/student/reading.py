"""What a student reads. Training and serving share this, so both see the same tokens."""

import re
from typing import Literal

from pamas.records import Post

Form = Literal["post", "paper"]

_LINK = re.compile(r"https?://([^\s/?#]*)\S*")
# More than a token ever holds in practice, so the rest of a long text need not be tokenised.
_CHARACTERS_A_TOKEN = 20


def words_of(post: Post) -> str:
    r"""Headline and text. A link is cut to its host: its path costs many tokens and says little.

    >>> words_of(Post("p", title="Cure  found", text="See https://t.co/x1Yz now"))
    'Cure found\nSee t.co now'
    """
    parts = (" ".join(_LINK.sub(r"\1", part or "").split()) for part in (post.title, post.text))
    return "\n".join(filter(None, parts))


class Reading:
    """`tokenizer` is a tokenizer.json. The model takes `window` tokens, `post_tokens` of a post."""

    def __init__(self, tokenizer: str, form: Form, post_tokens: int, window: int) -> None:
        from tokenizers import Tokenizer

        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        # A post that spells out a separator does not get one.
        self._tokenizer.encode_special_tokens = True
        self._form = form
        self._post_tokens = post_tokens
        marks: list[int] = self._tokenizer.encode("").ids
        self._opening, self._closing = marks[:-1], marks[-1:]
        self._room = window - len(marks) - 2 * (form == "paper")

    def passages(
        self, post: Post, image_summary: str | None, justification: str | None
    ) -> list[list[int]]:
        """Token ids. The post and the image summary make room for the justification.

        There is one passage, unless the justification is too long for one: then each has a part.
        """
        if self._form == "post":
            said = self._start(words_of(post), min(self._post_tokens, self._room))
            return [self._opening + said + self._closing]
        reasons = self._ids(justification or "")
        share = self._room * 3 // 4
        left = self._room - min(len(reasons), share)
        image = self._start(image_summary or "", left // 4)
        said = self._start(words_of(post), min(self._post_tokens, left - len(image)))
        head = self._opening + said + self._closing + image + self._closing
        starts = range(0, len(reasons) or 1, share)
        return [head + reasons[start : start + share] + self._closing for start in starts]

    def _start(self, text: str, tokens: int) -> list[int]:
        return self._ids(text[: tokens * _CHARACTERS_A_TOKEN])[:tokens]

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)
