import hotwash
from hotwash.demo.indicators import JOBS, LINKS, SUMS, TWINS, generate

PARAMS = dict(JOBS)


def test_mining_finds_exactly_the_planted_sets():
    report = hotwash.mine(generate(), **PARAMS["mine"])
    planted = [*LINKS, *TWINS.items(), *((parent, *sums) for parent, sums in SUMS.items())]
    assert len(report.scope.inputs) == 43
    assert {*map(frozenset, report.associated_sets)} == {*map(frozenset, planted)}


def test_reduction_drops_exactly_the_sums_and_twins():
    report = hotwash.reduce(generate(), **PARAMS["reduce"])
    assert {indicator.name for indicator in report.dropped} == {*SUMS, *TWINS}
    assert {parent.name for parent in report.derived} == {*SUMS}
    assert report.score.rank_correlation > 0.99


def test_the_papers_method_drops_one_child_from_each_mobility_family():
    report = hotwash.reduce(generate(), method="paper", **PARAMS["reduce"])
    gone = {indicator.name for indicator in report.dropped}
    assert [len(gone & {*sums}) for sums in SUMS.values()] == [1, 1, 0, 0, 0]
