"""The terminal door. A command calls a route, here or on a server, and renders the answer."""
