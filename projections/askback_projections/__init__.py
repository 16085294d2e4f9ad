"""Tables folded from the log, and the runner that keeps and rebuilds them."""
