import re

from helpers import ROOT, c2bridge, python


def test_the_operator_reference_is_the_registrys():
    """To renew it: c2bridge ops --markdown > docs/operators.md"""
    assert (ROOT / "docs/operators.md").read_text() == c2bridge("ops", "--markdown")


def test_links_lead_to_files_and_headings():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if heading:
                titles = re.findall(r"^#+ (.+)", target.read_text(), re.MULTILINE)
                assert heading in [title.lower().replace(" ", "-") for title in titles], (
                    page,
                    heading,
                )


def test_the_manuals_python_runs():
    (snippet,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/running.md").read_text(), re.DOTALL
    )
    assert "assert" in snippet
    python(snippet)
