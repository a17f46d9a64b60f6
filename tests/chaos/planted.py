"""`pamas` with a fault for the chaos runs to catch: after a restart, it redoes some work."""

from pamas import resume
from pamas.cli import main
from pamas.stream.checkpoint import Checkpoint

if __name__ == "__main__":
    read = Checkpoint.of

    def a_little_behind(store):
        checkpoint = read(store)
        for place, offset in checkpoint.positions().items() if checkpoint else ():
            checkpoint.advance(place, max(0, offset - 20))
        return checkpoint

    Checkpoint.of = a_little_behind
    resume.InputChecksum.extended = lambda trail, events: trail
    main()
