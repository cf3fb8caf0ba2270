"""Commands that read the output tables."""

import typer

app = typer.Typer()
