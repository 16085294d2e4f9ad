"""One module for each chore, with `EVERY` and `run(service)`. A chore may be run twice at once, or cut short."""
