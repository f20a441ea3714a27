from typing import Annotated

import typer

from etdtheory.cli.options import Json
from etdtheory.cli.output import print_document, print_file, print_json
from etdtheory.display.document import Heading, Paragraph, Table
from etdtheory.problem import example_text, examples

Name = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="The problem to print.", show_default=False)
]


def command(name: Name = None, as_json: Json = False) -> None:
    """List the built-in problems, or print one to start from."""
    if name is not None and as_json:
        print_json({"name": name, "text": example_text(name)})
    elif name is not None:
        print_file(example_text(name))
    elif as_json:
        print_json({"examples": examples()})
    else:
        hints = [
            Paragraph("Check one:      etdtheory check five-state", "quiet"),
            Paragraph("Start your own: etdtheory examples five-state > mine.toml", "quiet"),
        ]
        print_document([Heading("Built-in problems"), Table(list(examples().items())), *hints])
