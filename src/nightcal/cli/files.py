"""Commands that read files: load and check."""

import typer

app = typer.Typer()
