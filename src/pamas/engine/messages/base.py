"""What all messages have. `at` is the arrival time that intake stamped, in seconds."""

from pamas.state.windows import Stored


class Timed(Stored):
    at: float
