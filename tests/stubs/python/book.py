"""Checks a rendered reference: its links lead somewhere, and `text.idl`'s text is still text."""

import sys
from html.parser import HTMLParser
from pathlib import Path


class Page(HTMLParser):
    """What is inside `<main>`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.text = ""
        self.tags: list[str] = []
        self.links: list[str] = []
        html = path.read_text(encoding="utf-8")
        self.feed(html.partition("<main>")[2].rpartition("</main>")[0])

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.tags.append(tag)
        self.links += [value for key, value in attrs if key == "href" and value]

    def handle_data(self, data: str) -> None:
        self.text += data


book = Path(sys.argv[1])
for path in book.glob("*/**/*.html"):
    for link in Page(path).links:
        assert link.startswith("#") or (path.parent / link).is_file(), (path, link)

page = Page(book / "text/index.html")
assert not {"script", "b", "i", "u", "em"} & set(page.tags), page.tags
assert page.tags.count("h1") == 1
for text in (
    '<script>alert(1)</script> """ ]] */ \\ {{#include /no/such/file}}',
    "# Not a heading @param wrong never | not a table |",
    "\\n \\x ]] ]=] --[[ */ /* {{ 1 + 1 }} {% raw %} {# #}",
    "Vec<T>, Vec<T>, {{#include x}}, {{#include x}}, [link](nowhere.md), *stars*, &amp;",
    'if a < b then\n\n  print("</code></pre>{{#include x}}")\nend',
    r'"\"\"\" ]] */ \\ \n@x {{#include x}} `|` <b>\u0001"',
    '"Quoted" | piped a|b',
):
    assert text in page.text, text
