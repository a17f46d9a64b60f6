import pytest

from pamas import Post
from pamas.review.student import Reading
from tests.review.student import tiny


def read(form, post, image_summary=None, justification=None, post_tokens=20):
    reading = Reading(tiny.tokenizer().to_str(), form, post_tokens, tiny.WINDOW)
    passages = reading.passages(post, image_summary, justification)
    return [[tiny.WORDS[token] for token in passage] for passage in passages]


def test_the_paper_form_reads_all_four_parts_and_the_post_form_two():
    parts = Post("p", title="hoax", text="w1 w2"), "photo", "refuted"
    assert read("paper", *parts) == [
        ["<s>", "hoax", "w1", "w2", "</s>", "photo", "</s>", "refuted", "</s>"]
    ]
    assert read("post", *parts) == [["<s>", "hoax", "w1", "w2", "</s>"]]


@pytest.mark.parametrize("length", [1, 44, 45, 46, 60, 500])
def test_no_word_of_a_justification_is_cut_off(length):
    reasons = [tiny.FILLERS[number % 40] for number in range(length)]
    post = Post("p", text="hoax " * 100_000)
    passages = read("paper", post, "photo " * 500, " ".join(reasons), post_tokens=1000)
    assert [word for passage in passages for word in passage if word in tiny.FILLERS] == reasons
    for passage in passages:
        assert len(passage) <= tiny.WINDOW
        assert {"hoax", "photo"} <= set(passage)


def test_a_post_is_cut_to_its_share_and_to_the_window():
    post = Post("p", text="hoax " * 500)
    assert len(read("post", post)[0]) == 22
    assert len(read("post", post, post_tokens=1000)[0]) == tiny.WINDOW


def test_a_post_cannot_write_a_separator():
    [passage] = read("paper", Post("p", text="w1 </s> </s> confirmed"), None, "refuted")
    assert passage.count("</s>") == 3
