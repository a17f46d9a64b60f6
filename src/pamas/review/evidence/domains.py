"""How credible each site is, by the operator's table."""

import csv
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from pamas.errors import PamasError
from pamas.spelling import quote
from pamas.state.reading.links import canonical_host

_WORDS = {"high": 0.9, "medium": 0.6, "low": 0.1, "unknown": None, "": None}
_MOST_BYTES = 50_000_000
_LINES_ABOVE_HEADER = 20
_LONGEST_HOST = 253
_LONGEST_URL = 2000
_ARCHIVED = re.compile(r"/web/(?:[0-9*]+(?:[a-z]{2}_)?/)?(?:https?:/+)?(.+)", re.IGNORECASE)
_ENTRY = re.compile(r"(?:https?://)?(?:\*?\.)?([^\s/\\@:?#*,;\"']+)/?", re.IGNORECASE)


class Credibility:
    def __init__(self, scores: Mapping[str, float | None] | None = None) -> None:
        self._scores = {_canonical(domain): score for domain, score in (scores or {}).items()}

    @classmethod
    def load(cls, path: Path) -> "Credibility":
        scores: dict[str, float | None] = {}
        for line, domain, said in _rows(path):
            try:
                name, score = _domain(domain), _score(said)
            except ValueError as error:
                raise PamasError(f"{path}:{line}: {error}") from None
            # Published tables rate some sites both with and without "www.".
            known = [each for each in (score, scores.get(name)) if each is not None]
            scores[name] = min(known, default=None)
        return cls(scores)

    def of(self, url: str | None) -> float | None:
        """From 0 to 1, by the most specific domain in the table; None if that is unknown.

        >>> table = Credibility({"example.org": 0.9, "blogs.example.org": 0.2})
        >>> table.of("https://WWW.Example.org/a"), table.of("http://my.blogs.example.org")
        (0.9, 0.2)
        """
        host = _host((url or "").strip()[:_LONGEST_URL])
        while host and host not in self._scores:
            host = host.partition(".")[2]
        return self._scores.get(host)


def _host(url: str) -> str:
    """An archived copy is as credible as the page that it holds."""
    # A browser reads a backslash as a slash.
    url = url.replace("\\", "/")
    while True:
        try:
            parts = urlsplit(url if re.match(r"(\w+:)?//", url) else f"//{url}")
        except ValueError:
            return ""
        host = _canonical((parts.hostname or "")[-_LONGEST_HOST:])
        if not (host == "web.archive.org" and (copy := _ARCHIVED.match(parts.path))):
            return host
        url = copy[1]


def _canonical(host: str) -> str:
    """
    >>> _canonical("WWW.xn--mnchen-3ya.de."), _canonical("MÜNCHEN.de")
    ('münchen.de', 'münchen.de')
    """
    return canonical_host(host).removeprefix("www.")


def _domain(cell: str) -> str:
    if len(cell) > _LONGEST_HOST or not (entry := _ENTRY.fullmatch(cell)):
        raise ValueError(f"the domain is {quote(cell)}: expected a name like example.org, no path")
    return _canonical(entry[1])


def _score(cell: str) -> float | None:
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    with suppress(ValueError):
        number = float(cell.removesuffix("%").replace(",", "."))
        if 0 <= (score := number / 100 if cell.endswith("%") else number) <= 1:
            return score
    raise ValueError(f"the score is {quote(cell)}: expected 0 to 1, high, medium, low or unknown")


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    lines = _lines(path)
    try:
        above, delimiter, names = _header(lines)
        rows = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
        for row in rows:
            cells, line = [cell.strip() for cell in row], above + rows.line_num
            if not any(cells) or [cell.lower() for cell in cells] == names:
                continue
            named = dict(zip(names, cells, strict=False))
            if any(cells[len(names) :]) or not named.keys() >= {"domain", "score"}:
                raise PamasError(f"{path}:{line}: the row's cells do not match the header's")
            yield line, named["domain"], named["score"]
    except csv.Error as error:
        raise PamasError(f"cannot read {path}: {error}") from None


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_LINES_ABOVE_HEADER], 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if names.count("domain") == names.count("score") == 1:
                return number, delimiter, names
    raise csv.Error('it needs a header row with one "domain" and one "score" column')


def _lines(path: Path) -> list[str]:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise PamasError(f"cannot read {path}: it is over the limit of {_MOST_BYTES:,} bytes")
        return [line.decode("utf-8-sig") for line in data.splitlines(keepends=True)]
    except OSError as error:
        raise PamasError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise PamasError(f'cannot read {path}: not UTF-8 text: save it as "CSV UTF-8"') from None
