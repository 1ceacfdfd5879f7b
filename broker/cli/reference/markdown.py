def format_markdown_table(headers: list[str], rows: list[list[str]]) -> str:
    """Return a Markdown table. Cells are not padded, so that changing one cell changes one line of a diff."""
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
