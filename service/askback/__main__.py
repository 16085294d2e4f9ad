"""The `askback` command. Nothing heavy is imported until it is known which command is wanted."""

import sys


def main() -> int:
    from askback.cli.main import run

    return run(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
