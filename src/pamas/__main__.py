"""The `pamas` command."""

import os


def main() -> None:
    # The engine's matrices are tiny, and BLAS threads would only spin while they wait for more.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from pamas import cli

    cli.main()


if __name__ == "__main__":
    main()
