"""What `make run` starts. It is no part of the installed package."""
