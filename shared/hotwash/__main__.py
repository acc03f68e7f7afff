"""`python -m hotwash` is the `hotwash` command."""

from hotwash.cli.main import main

if __name__ == "__main__":
    main()
