"""The `pamas` command."""

import gc
import os


def main() -> None:
    # The engine's matrices are tiny, and BLAS threads would only spin while they wait for more.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Batches make many short-lived objects and no cycles; by default it scans constantly.
    gc.set_threshold(200_000)
    from pamas import cli

    cli.main()


if __name__ == "__main__":
    main()
