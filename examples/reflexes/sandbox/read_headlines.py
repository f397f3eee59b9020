"""Read the headlines of a section of the news site."""

from html.parser import HTMLParser
from urllib.parse import quote, urljoin
from urllib.request import urlopen

from reflex_sandbox import Reject

status = {"sandbox": True, "verified": False, "dangerous": False}
classification = "trusted"
ALLOW_EXTERNAL = ["news.example.com"]
examples = [{"inputs": {"section": "science", "limit": 3}}]

SITE = "https://news.example.com/"


class Headlines(HTMLParser):
    """Collects the links that are inside an <h2>."""

    def __init__(self) -> None:
        super().__init__()
        self.links: list[dict[str, str]] = []
        self.in_heading = self.in_link = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.in_heading = self.in_heading or tag == "h2"
        if tag == "a" and self.in_heading:
            self.in_link = True
            self.links.append({"title": "", "url": urljoin(SITE, dict(attrs).get("href"))})

    def handle_endtag(self, tag: str) -> None:
        self.in_heading = self.in_heading and tag != "h2"
        self.in_link = self.in_link and tag != "a"

    def handle_data(self, data: str) -> None:
        if self.in_link:
            self.links[-1]["title"] += data


def run(section: str, limit: int = 10) -> list[dict[str, str]]:
    if not section.isalpha() or limit < 1:
        raise Reject("name a section, such as science, and ask for at least one headline")
    with urlopen(f"{SITE}{quote(section)}/", timeout=10) as response:
        page = response.read().decode()
    headlines = Headlines()
    headlines.feed(page)
    return headlines.links[:limit]
