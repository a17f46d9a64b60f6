"""Records the golden files again. Read what the tests said first: this accepts any change."""

from pathlib import Path
from tempfile import TemporaryDirectory

from tests.contract.feed import ODD, generate
from tests.contract.recording import EXPLAINED, FEED, VERDICTS, explained, verdicts_on, write

POSTS = [
    *(f"taught-{name}" for name in ODD),
    *("untaught-contacts", "labelled-early", "scam", "scam-later-copy", "cleared-repeat"),
    *("burst3", "burst5", "burst11", "plot9", "after-erasure", "r2", "r61", "r63"),
    *(f"r{n}" for n in range(190, 200)),
]

if __name__ == "__main__":
    feed = generate()
    with TemporaryDirectory() as folder:
        verdicts = verdicts_on(feed, Path(folder))
        dossiers = [explained(post_id, folder) for post_id in POSTS]
    for name, records in ((FEED, feed), (VERDICTS, verdicts), (EXPLAINED, dossiers)):
        write(name, records)
        print(f"{name}: {len(records)} records")
