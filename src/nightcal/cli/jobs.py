"""Commands that write the output tables: run, backfill and maintain."""

import typer

app = typer.Typer()
