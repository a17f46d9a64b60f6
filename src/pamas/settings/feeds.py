"""The settings that say how a feed is read. docs/sources.md describes them."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, HttpUrl, PositiveFloat, SecretStr, model_validator

from pamas.settings.sections import Section
from pamas.spelling import word


def _words(given: object) -> list[str]:
    return [word(each) for each in (given if isinstance(given, list | tuple) else [given])]


FieldPath = Annotated[str, Field(min_length=1)]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]


class Format(StrEnum):
    AUTO = "auto"
    NATIVE = "native"
    JETSTREAM = "jetstream"
    MASTODON = "mastodon"
    X = "x"
    TWITTER = "twitter"
    REDDIT = "reddit"
    AMAZON = "amazon"
    YELP = "yelp"
    DEBEZIUM = "debezium"


class AccountPaths(Section):
    created_at: FieldPath | None = None
    followers: FieldPath | None = None
    following: FieldPath | None = None
    posts: FieldPath | None = None
    verified: FieldPath | None = None
    name: FieldPath | None = None
    bio: FieldPath | None = None


class EngagementPaths(Section):
    likes: FieldPath | None = None
    shares: FieldPath | None = None
    replies: FieldPath | None = None


class FieldPaths(Section):
    """Where the feed keeps each field of a post."""

    id: FieldPath | None = None
    author_id: FieldPath | None = None
    item_id: FieldPath | None = None
    created_at: FieldPath | None = None
    edited_at: FieldPath | None = None
    title: FieldPath | None = None
    text: FieldPath | None = None
    lang: FieldPath | None = None
    rating: FieldPath | None = None
    urls: FieldPath | None = None
    images: FieldPath | None = None
    image_hashes: FieldPath | None = None
    mentions: FieldPath | None = None
    attached_text: FieldPath | None = None
    quoted_text: FieldPath | None = None
    label: FieldPath | None = None
    author: AccountPaths = AccountPaths()
    engagement: EngagementPaths = EngagementPaths()
    # Fields that are not the text or the author, whatever their names suggest.
    ignore: tuple[str, ...] = ()

    def declared(self) -> dict[str, str]:
        """
        >>> FieldPaths(text="body", author={"followers": "fans"}).declared()
        {'text': 'body', 'author.followers': 'fans'}
        """
        paths = {name: path for name, path in self if isinstance(path, str)}
        for group in ("author", "engagement"):
            paths |= {f"{group}.{name}": path for name, path in getattr(self, group) if path}
        return paths


class LabelPaths(Section):
    """Where a label record keeps its fields, and the feed's words for the classes."""

    post_id: FieldPath = "post_id"
    label: FieldPath = "label"
    source: FieldPath = "source"
    deceptive: Words = ()
    truthful: Words = ()

    @model_validator(mode="after")
    def _check_words(self) -> Self:
        for both in {*self.deceptive, "deceptive"} & {*self.truthful, "truthful"}:
            raise ValueError(f'"{both}" cannot mean both deceptive and truthful')
        return self


class OwnDimension(Section):
    """A field of the feed that auditors may read."""

    path: str
    kind: Literal["number", "category", "text"]


class Registry(Section):
    url: HttpUrl | None = None
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    ca_file: Path | None = None
    timeout_seconds: Annotated[PositiveFloat, Field(le=60)] = 5

    @model_validator(mode="after")
    def _check_credentials(self) -> Self:
        if self.url and (self.url.username or self.url.password):
            raise ValueError("give credentials as username and password, not in the url")
        if (self.username is None) != (self.password is None) or (self.username and self.token):
            raise ValueError("give a username with a password, or else a token")
        return self
