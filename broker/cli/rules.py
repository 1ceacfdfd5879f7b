import click
import orjson
from tabulate import tabulate

from broker.cli.output import json_option
from broker.cli.reference.rules import RuleCatalogEntry, build_catalog_entry, format_default, list_catalog_entries


@click.command()
@click.argument("name", required=False)
@json_option
def rules(name: str | None, as_json: bool) -> None:
    """List every rule and pack, or describe one with its keys."""
    if as_json:
        click.echo(
            orjson.dumps(build_catalog_entry(name) if name else list_catalog_entries(), option=orjson.OPT_INDENT_2)
        )
    elif name:
        click.echo(_format_catalog_entry(build_catalog_entry(name)))
    else:
        rows = [
            (catalog_entry["name"], catalog_entry["kind"], catalog_entry["summary"])
            for catalog_entry in list_catalog_entries()
        ]
        click.echo(tabulate(rows, ["Name", "Kind", "Holds when"], maxcolwidths=[None, None, 80]))


def _format_catalog_entry(catalog_entry: RuleCatalogEntry) -> str:
    rows = [
        (key["name"], format_default(key), key["description"], key.get("basis", "")) for key in catalog_entry["keys"]
    ]
    columns = slice(4 if any(row[3] for row in rows) else 3)
    headers, widths = ["Key", "Default", "Meaning", "Basis"], [None, 24, 48, 28]
    key_table = tabulate(
        [row[columns] for row in rows], headers[columns], maxcolwidths=widths[columns], disable_numparse=True
    )
    member_table = (
        tabulate(catalog_entry["members"].items(), ["Member", "Rule or question"]) if "members" in catalog_entry else ""
    )
    return "\n\n".join(
        filter(
            None,
            [f"{catalog_entry['name']}: {catalog_entry['summary']}", catalog_entry["details"], key_table, member_table],
        )
    )
