from benchmarks.loop import targets
from benchmarks.loop.streams import Figures

GOOD = Figures(0.6, 0.7, 0.5, 0.5, 400, 0.55, 0.55)
WEAK = GOOD._replace(average_precision=0.3)


def missed(modes):
    return [each.name for each in targets.on_files(modes) if not each.is_met]


def test_the_peer_may_lead_on_one_set_of_six():
    def peer(leads):
        return {n: GOOD._replace(average_precision=0.9) if n < leads else WEAK for n in range(6)}

    plain = dict.fromkeys(range(6), GOOD)
    assert not missed({"plain": plain, "peer": peer(1)})
    assert missed({"plain": plain, "peer": peer(2)}) == ["plain: sets with AP ahead of the peer"]


def test_each_mode_has_its_own_floors_and_gap():
    sets = {"a": GOOD._replace(average_precision=0.5, probability=0.38)}
    assert missed(dict.fromkeys(["plain", "seeded", "removals"], sets)) == [
        "plain: gap between flags' probability and precision",
        "seeded: AP",
    ]


def test_kafka_must_be_near_the_file_on_two_sets():
    file = dict.fromkeys("abc", GOOD)
    assert targets.on_kafka(file, file | {"a": WEAK}).is_met
    assert not targets.on_kafka(file, file | {"a": WEAK, "b": WEAK}).is_met
