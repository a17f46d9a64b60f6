from docs.dimensions import PAGE, page


def test_the_dimensions_page_is_current():
    assert PAGE.read_text("utf-8") == page(), "run: .venv/bin/python -m docs.dimensions"
