"""Printing results."""


def print_table(title: str, head: list[str], rows: list[list[str]]) -> None:
    """Print a Markdown table that is also readable in a terminal."""
    widths = [max(map(len, column)) for column in zip(head, *rows, strict=True)]
    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    print(f"\n{title}\n")
    for first, *figures in (head, rule, *rows):
        cells = [first.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]
        print(f"| {' | '.join(cells)} |", flush=True)
