"""An MkDocs hook that appends every command's own help to `commands.md`."""

from typer.testing import CliRunner

from pygmh.cli.main import app


def on_page_markdown(markdown, page, **_):
    if page.file.src_uri != "commands.md":
        return markdown
    for command in app.registered_commands:
        name = command.callback.__name__
        shown = CliRunner().invoke(app, [name, "--help"], prog_name="pygmh").stdout
        markdown += f"\n## pygmh {name}\n\n```text\n{shown}```\n"
    return markdown
