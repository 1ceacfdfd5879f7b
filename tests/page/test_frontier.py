"""The crawl's queue, without a browser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from broker.page.crawl.frontier import (
    MAX_NUMBERED_CHAIN_LENGTH,
    MAX_PARAMETER_VALUE_COUNT,
    SAMPLED,
    Frontier,
    get_page_key,
)
from broker.page.crawl.links import get_unsafe_reason, is_file_link
from broker.page.facts.navigation import Link


def crawl_site(get_links, listed_urls=()):
    frontier, visited_urls = Frontier(lambda url: None if url.startswith("/") else ""), []
    frontier.add_listed_pages(["/", *listed_urls])
    while pages := frontier.take_pages():
        for page in pages:
            visited_urls.append(page.url)
            assert len(visited_urls) < 1000
            frontier.add_links([link if isinstance(link, Link) else Link(link) for link in get_links(page.url)], page)
    return visited_urls, frontier.list_left_out()


def get_number(url):
    return int("0" + "".join(filter(str.isdecimal, url)))


def test_endless_query_is_sampled():
    visited_urls, left_out = crawl_site(lambda url: [f"/calendar?month={get_number(url) + 1}"])
    assert len(visited_urls) == 1 + MAX_PARAMETER_VALUE_COUNT
    assert left_out == {SAMPLED: [f"/calendar?month={MAX_PARAMETER_VALUE_COUNT + 1}"]}


def test_endless_paths_are_sampled():
    assert len(crawl_site(lambda url: [f"/week/{get_number(url) + 1}"])[0]) == MAX_NUMBERED_CHAIN_LENGTH + 2
    assert len(crawl_site(lambda url: [f"{url}more/"])[0]) < 6


def test_listed_pages_are_never_sampled():
    listed_urls = [f"/article?id={number}" for number in range(30)]
    assert crawl_site(lambda url: [], listed_urls)[0] == ["/", *listed_urls]


def test_spellings_of_one_page_are_visited_once():
    links = ["/a?x=1&y=2", "/a/?y=2&x=1", "/a.html?x=1&y=2&utm_source=mail#top", "/index.html", "/#/", "/#/b"]
    assert crawl_site(lambda url: links)[0] == ["/", "/a?x=1&y=2", "/#/b"]


def test_url_that_any_link_calls_logout_is_not_visited():
    assert crawl_site(lambda url: ["/bye", Link("/bye", "Sign out")]) == (["/"], {"logout": ["/bye"]})


def test_delete_link_does_not_hide_the_page_with_its_url():
    assert crawl_site(lambda url: [Link("/items/1", method="delete"), "/items/1"]) == (["/", "/items/1"], {})


@pytest.mark.parametrize(
    ("link", "is_unsafe"),
    [
        (Link("/users/sign_out"), True),
        (Link("/wp-login.php?action=logout&x=1"), True),
        (Link("/x", "ログアウト"), True),
        (Link("/login?bye=1", "Log out"), True),
        (Link("/login.html", "Log out"), False),
        (Link("/items/4/delete"), True),
        (Link("/docs/delete-a-file.html", "Delete a file"), False),
        (Link("/blog/outdoors", "Logbook"), False),
    ],
)
def test_unsafe_links(link, is_unsafe):
    assert bool(get_unsafe_reason(link)) is is_unsafe


def test_file_links():
    urls = ["/a.pdf", "/a.tar.gz", "/a.html", "/a.php", "/v1.2", "/a?file=b.pdf"]
    assert [is_file_link(Link(url)) for url in urls] == [True, True, False, False, False, False]


@given(st.lists(st.text("/ab1.?=&#!%", max_size=12).map("/a{}".format), max_size=20))
def test_no_page_is_visited_twice(urls):
    visited_urls, _ = crawl_site(lambda url: urls)
    assert len(set(map(get_page_key, visited_urls))) == len(visited_urls)
