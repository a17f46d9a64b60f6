import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from pamas import Post
from pamas.agents.reasons.quotes import LONGEST_QUOTE, harmless, passage, quotes
from pamas.state.reading.posts import read_posts


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.text('ab "\n\x1b\x9b\u202e\u2066\u2028\u0301\u20dd\u200b\U000e0041', max_size=400))
def test_any_quote_is_one_short_line_with_no_controls_or_piles_of_marks(text):
    quote = harmless(text)
    assert len(quote) <= LONGEST_QUOTE + 1
    assert quote.replace("\u200b", "").isprintable()
    assert '"' not in quote
    assert "MMMM" not in "".join(unicodedata.category(each)[0] for each in quote)


def test_real_scripts_and_emoji_are_quoted_unchanged():
    for text in ("नमस्ते", "می\u200cخواهم", "น้ำ", "👩\u200d👧", "Việt Nam"):
        assert harmless(text) == text


def test_quotes_keep_the_disguise_and_passages_leave_out_links():
    [reading] = read_posts([Post("p", text="Get fr33 c0ins at prize[.]net/a today")])
    assert quotes(reading, ["free coins"], "text") == ["fr33 c0ins"]
    assert passage(reading, "text") == "Get fr33 c0ins at … today"
