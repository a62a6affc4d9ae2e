"""Reading a report's page."""

from bs4 import BeautifulSoup


def read_page(folder):
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def words(element):
    return " ".join(element.get_text(" ").split())
