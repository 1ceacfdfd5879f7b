import click
import orjson

from broker.cli.reference.schemas import build_all_schemas, build_contract_schema, build_tool_schemas
from broker.tools import TOOLS


@click.command()
@click.argument("name", required=False, type=click.Choice(["contract", *TOOLS]), metavar="[contract|TOOL]")
def schema(name: str | None) -> None:
    """Print the JSON Schemas. They cover the contract and every tool's arguments and result."""
    selected_schema = (
        build_all_schemas()
        if name is None
        else build_contract_schema()
        if name == "contract"
        else build_tool_schemas(name)
    )
    click.echo(orjson.dumps(selected_schema, option=orjson.OPT_INDENT_2))
