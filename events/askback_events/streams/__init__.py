"""The event catalogue: one module for each kind of stream. The codec finds them."""
