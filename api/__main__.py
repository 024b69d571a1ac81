"""`python -m greenroom` is the `greenroom` command."""

from greenroom._cli import main

if __name__ == "__main__":
    main()
