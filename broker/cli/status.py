from pathlib import Path

import click

from broker.cli.output import json_option, print_verdict_and_exit
from broker.session.reply import build_verdict_reply
from broker.session.session import Session


@click.command()
@json_option
@click.pass_obj
def status(start_directory: Path, as_json: bool) -> None:
    """The verdict for the files as they are now, with no browser."""
    session = Session(start_directory)
    print_verdict_and_exit(build_verdict_reply(session.project, *session.get_status(), "compact"), as_json)
