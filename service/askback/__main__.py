"""The `askback` command. Nothing heavy is imported until it is known which command is wanted."""

import sys


def main() -> int:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and "--help" not in arguments:
        from askback.agents.hook import hook

        hook(arguments[1:])
        return 0
    from askback.cli.main import run

    return run(arguments)


if __name__ == "__main__":
    sys.exit(main())
