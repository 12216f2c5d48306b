"""`python -m rbfga`."""

from rbfga.cli import main

if __name__ == "__main__":
    main()
