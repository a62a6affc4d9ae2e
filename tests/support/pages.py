"""Reading a report's page."""

import pandas as pd
from bs4 import BeautifulSoup


def read_page(folder):
    return BeautifulSoup((folder / "report.html").read_text(encoding="utf-8"), "html.parser")


def words(element):
    return " ".join(element.get_text(" ").split())


def table_named(within, name):
    """The first table with this label, as text, indexed by its first column."""
    table = within.find("table", attrs={"aria-label": name})
    rows = [[words(cell) for cell in row.select("td")] for row in table.tbody.select("tr")]
    frame = pd.DataFrame(rows, columns=[words(cell) for cell in table.select("th")])
    return frame.set_index(frame.columns[0])
