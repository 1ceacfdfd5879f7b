"""Markdown reference of the commands, generated from the click command tree."""

from collections.abc import Iterator

import click

from broker.cli.reference.markdown import format_markdown_table


def render_command_sections(root: click.Group) -> str:
    parts = [
        part
        for context in _iter_command_contexts(click.Context(root, info_name=root.name))
        for part in _render_command_section(context)
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _iter_command_contexts(context: click.Context) -> Iterator[click.Context]:
    yield context
    if isinstance(group := context.command, click.Group):
        for name in group.list_commands(context):
            command = group.get_command(context, name)
            if command and not command.hidden:
                yield from _iter_command_contexts(click.Context(command, context, name))


def _render_command_section(context: click.Context) -> list[str]:
    command = context.command
    usage = [piece for piece in command.collect_usage_pieces(context) if piece != command.options_metavar]
    paragraphs = [" ".join(paragraph.replace("\b", "").split()) for paragraph in (command.help or "").split("\n\n")]
    records = (option.get_help_record(context) for option in command.params if isinstance(option, click.Option))
    rows = [[f"`{flags}`", help_text] for flags, help_text in filter(None, records)]
    title = f"### `{' '.join([context.command_path, *usage])}`"
    return [title, *paragraphs, format_markdown_table(["Option", "Meaning"], rows) if rows else ""]
