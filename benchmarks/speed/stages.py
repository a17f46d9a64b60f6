"""Times the stages that run on one partition only. Arguments: WARM_UP_FILE FILE.

The last line of standard error is their CPU-seconds on the second file, as JSON.
"""

import json
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial

from pamas.cli import app
from pamas.engine import step
from pamas.engine.messages import Stage

TIMED = Stage.CAMPAIGN, Stage.TRAINER


def main() -> None:
    seconds: Counter[str] = Counter()
    build = step.Engine.__init__

    def timed(stage: Stage, run: Callable, *arguments: object) -> None:
        started = time.thread_time()
        run(*arguments)
        seconds[stage.name.lower()] += time.thread_time() - started

    def build_timed(engine: step.Engine, *arguments: object, **options: object) -> None:
        build(engine, *arguments, **options)
        engine.stages |= {stage: partial(timed, stage, engine.stages[stage]) for stage in TIMED}

    step.Engine.__init__ = build_timed
    for path in sys.argv[1:]:
        seconds.clear()
        if app(["score", "--flags-only", path], standalone_mode=False):
            sys.exit("pamas score failed")
    if len(seconds) < len(TIMED):
        sys.exit(f"only these stages were called: {list(seconds)}")
    print(json.dumps(seconds), file=sys.stderr)


if __name__ == "__main__":
    main()
