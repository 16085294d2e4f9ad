"""A count with its noun, so that no line says "1 sessions"."""


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
