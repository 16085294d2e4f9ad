"""One module or package for each agent. Each defines READER."""
