import click

from broker.browser.install import ensure_browser


@click.command()
def setup() -> None:
    """Find a Chromium that works, or install one."""
    click.echo(f"Browser: {ensure_browser(lambda step: click.echo(step, err=True))}")
