"""Commands for a first try: demo and init."""

import typer

app = typer.Typer()
