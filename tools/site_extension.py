"""What the manual's site needs beyond Sphinx: the list of pages, commands' help and MathML."""

import re
from pathlib import Path

from docutils import nodes
from latex2mathml.converter import convert
from typer.testing import CliRunner

from pygmh.cli.main import app


def add_the_list_of_pages(site, page, source):
    """The README has the only list. The front page and the navigation are made from it."""
    if page != "index":
        return
    readme = (Path(site.srcdir).parent / "README.md").read_text(encoding="utf-8")
    table = re.search(r"^## Docs\n\n(.*?)\n\n", readme, re.S | re.M)[1]
    pages = "\n".join(dict.fromkeys(re.findall(r"\(docs/([\w-]+)\.md", table)))
    source[0] = source[0].replace(" The [README](../README.md#docs) lists the pages.", "")
    source[0] += f"\n{table.replace('(docs/', '(')}\n\n```{{toctree}}\n:hidden:\n\n{pages}\n```\n"


def add_each_commands_help(site, page, source):
    if page != "commands":
        return
    for command in app.registered_commands:
        name = command.callback.__name__
        shown = CliRunner().invoke(app, [name, "--help"], prog_name="pygmh").stdout
        source[0] += f"\n## pygmh {name}\n\n```text\n{shown}```\n"


# Browsers typeset MathML themselves, so a formula needs no script, font or network.
def inline_formula(writer, node):
    writer.body.append(convert(node.astext()))
    raise nodes.SkipNode


def displayed_formula(writer, node):
    # Equations that share a line are separate elements, so that a narrow screen can wrap them.
    equations = (convert(each, display="block") for each in node.astext().split(r"\qquad"))
    writer.body.append(f'<div class="math">{"".join(equations)}</div>')
    raise nodes.SkipNode


def setup(site):
    site.connect("source-read", add_the_list_of_pages)
    site.connect("source-read", add_each_commands_help)
    site.add_html_math_renderer("mathml", (inline_formula, None), (displayed_formula, None))
    return {"parallel_read_safe": True}
