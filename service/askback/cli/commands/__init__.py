"""One module for each command, named after it. Each has a Typer `app`, and imports what is heavy only when it runs."""
