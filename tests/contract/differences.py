"""Finds where two JSON values first differ."""

from math import isclose

ABSENT = "(absent)"


def first_difference(expected, found, absolute, relative=1e-5, path=""):
    """None if they agree. Whole numbers, texts and the order of lists must agree exactly."""
    if isinstance(expected, dict) and isinstance(found, dict):
        parts = [
            (f"{path}.{name}", expected.get(name, ABSENT), found.get(name, ABSENT))
            for name in expected | found
        ]
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        parts = [
            (f"{path}[{n}]", *pair) for n, pair in enumerate(zip(expected, found, strict=True))
        ]
    else:
        kinds = {type(expected), type(found)}
        if float in kinds and kinds <= {int, float}:
            agree = isclose(expected, found, rel_tol=relative, abs_tol=absolute)
        else:
            agree = len(kinds) == 1 and expected == found
        return None if agree else f"{path.lstrip('.')} is {found!r}, expected {expected!r}"
    differences = (first_difference(a, b, absolute, relative, where) for where, a, b in parts)
    return next(filter(None, differences), None)


def assert_same(expected, found, absolute, advice=""):
    """Both map a name, such as a post's id, to its fields."""
    differences = {
        name: difference
        for name in expected | found
        if (
            difference := first_difference(
                {name: expected.get(name, ABSENT)}, {name: found.get(name, ABSENT)}, absolute
            )
        )
    }
    if differences:
        first = next(iter(differences.values()))
        raise AssertionError(f"{first}\n{len(differences)} of {len(expected)} differ. {advice}")
