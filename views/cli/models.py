import click


@click.group()
def model() -> None:
    """Measure a model, and see the help that the harness gives it."""
