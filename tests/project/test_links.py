"""Every relative link and anchor in the README and the docs resolves."""

import re
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

REPOSITORY_ROOT = Path(__file__).parents[2]
PAGE_PATHS = [*sorted(REPOSITORY_ROOT.glob("*.md")), *sorted(REPOSITORY_ROOT.glob("docs/**/*.md"))]


@cache
def parse_markdown(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def iterate_anchors(page):
    """Yield the anchors that GitHub generates from the headings, with a numeric suffix on duplicates."""
    anchor_counts = Counter()
    for opening_token, heading in pairwise(parse_markdown(page)):
        if opening_token.type == "heading_open":
            heading_text = "".join(token_child.content for token_child in heading.children)
            anchor = re.sub(r"[^\w -]", "", heading_text.lower()).replace(" ", "-")
            yield f"{anchor}-{anchor_counts[anchor]}" if anchor_counts[anchor] else anchor
            anchor_counts[anchor] += 1


def find_broken_links(page):
    inline_tokens = (token_child for token in parse_markdown(page) for token_child in token.children or ())
    for link_url in filter(
        None, (token_child.attrs.get("href") or token_child.attrs.get("src") for token_child in inline_tokens)
    ):
        url = urlsplit(link_url)
        if url.scheme:
            continue
        target_path = page.parent / unquote(url.path) if url.path else page
        if not target_path.exists() or (url.fragment and url.fragment not in iterate_anchors(target_path)):
            yield link_url


@pytest.mark.parametrize("page", PAGE_PATHS, ids=lambda page: page.relative_to(REPOSITORY_ROOT).as_posix())
def test_links_and_anchors_resolve(page):
    assert list(find_broken_links(page)) == []


@pytest.mark.parametrize("listing", ["mkdocs.yml", "docs/index.md"])
def test_every_page_is_listed(listing):
    page_paths = {
        page.relative_to(REPOSITORY_ROOT / "docs").as_posix() for page in REPOSITORY_ROOT.glob("docs/*/**/*.md")
    }
    assert set(re.findall(r"[\w/-]+/[\w-]+\.md", (REPOSITORY_ROOT / listing).read_text("utf-8"))) == page_paths


def test_broken_links_images_and_anchors_are_detected(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# A `b.c`\n# A b.c\n[1](#a-bc-1) [2](#d) [3](e.md) ![4](f.png) [5](page.md#a-bc)")
    assert list(find_broken_links(page)) == ["#d", "e.md", "f.png"]
