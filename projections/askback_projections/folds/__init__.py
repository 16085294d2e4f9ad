"""One module for each projection. Each names it `projection`, and is found by being here."""
