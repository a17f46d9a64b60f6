import pytest

from pamas.review.evidence.ratings import is_false

FALSE = """False|FAKE NEWS|Pants on Fire!|pants-fire|Four Pinocchios|Hoax|Scam|Fabricated|Incorrect
|Not true|Mostly False|mostly_false|Miscaptioned|Altered photo/video|Falso|Faux|Falsch|YANLIŞ|Fałsz
|Фейк|गलत|False. The video is from 2015|False - no such law|This is false.|Rating: False|❌ False"""
OTHER = """True|Mostly true|Half true|Mixture|Partly false|Misleading|Missing context|Unproven
|Satire|Outdated|Not false|Not fake|False?|False, but partly right|False (in part)|True/False
|True. The rival story is false|False context|False flag|Two Pinocchios|Parcialmente falso|1|.|"""


@pytest.mark.parametrize("rating", FALSE.split("|"))
def test_a_clearly_false_rating(rating):
    assert is_false(rating)


@pytest.mark.parametrize("rating", [*OTHER.split("|"), None])
def test_any_other_rating(rating):
    assert not is_false(rating)
