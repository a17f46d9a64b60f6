import argparse
import logging
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.chaos import __doc__ as description
from tests.chaos import on_files, on_kafka
from tests.support.broker import Broker
from tests.support.deployment import PAMAS

PLANTED = [sys.executable, "-m", "tests.chaos.planted"]


def main():
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--posts", type=int, default=200_000)
    parser.add_argument("--kills", type=int, default=30)
    parser.add_argument(
        "--planted", action="store_true", help="run a faulty pamas, which must fail"
    )
    logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
    options = parser.parse_args()
    program = PLANTED if options.planted else PAMAS
    with TemporaryDirectory() as folder:
        print("Through Kafka")
        with Broker() as broker:
            differences = on_kafka.run(
                broker.address,
                broker,
                Path(folder),
                program,
                options.posts,
                options.kills,
                options.seed,
            )
        print("\nFrom a file, with 3 kills")
        differences += on_files.run(Path(folder), program, options.posts, 3, options.seed)
    sys.exit(f"Differences in: {'; '.join(differences)}." if differences else 0)


if __name__ == "__main__":
    main()
