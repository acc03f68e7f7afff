from hypothesis import given
from hypothesis import strategies as st

from hotwash.campaigns.ledger import Ledger
from hotwash.schemas.campaigns import Answer

ENTRIES = st.lists(
    st.tuples(
        st.integers(0, 2),
        st.sampled_from("ABC"),
        st.sampled_from([("label", "x"), ("label", "y"), ("unsure", None), ("ruling", "y")]),
    ),
    max_size=12,
)


def record(entries):
    return [
        Answer(number=number, row=row, expert=expert, kind=kind, label=label, at=0)
        for number, (row, expert, (kind, label)) in enumerate(entries, 1)
    ]


def verdict(*answers):
    kinds = {"?": ("unsure", None), "!": ("ruling", "z")}
    entries = [(0, expert, kinds.get(said, ("label", said))) for expert, said in answers]
    case = Ledger(record(entries)).case(0)
    return case.label, case.disputed


def test_a_ruling_beats_a_majority_which_beats_the_latest_answer():
    assert verdict("Ax", "By") == ("y", True)
    assert verdict("Ax", "Bx", "Cy") == ("x", True)
    assert verdict("C!", "Ax", "Bx") == ("z", False)


def test_each_expert_has_one_vote_which_is_their_latest():
    assert verdict("Ax", "Ax", "By", "Ay") == ("y", False)
    assert verdict("Ax", "A?") == (None, False)
    assert verdict("Ax", "B?") == ("x", False)


def test_false_and_zero_are_labels():
    assert Ledger(record([(0, "A", ("label", False)), (1, "A", ("label", 0))])).labels == {
        0: False,
        1: 0,
    }


@given(ENTRIES.filter(bool), st.data())
def test_an_undone_answer_counts_as_if_it_had_never_been_given(entries, data):
    answers = record(entries)
    gone = data.draw(st.sampled_from(answers))
    undo = Answer(number=99, row=gone.row, expert="A", kind="undo", undoes=gone.number, at=0)
    undone, without = Ledger([*answers, undo]), Ledger(a for a in answers if a is not gone)
    assert undone.cases == without.cases
    assert undone.answered == without.answered
    assert undone.labels == without.labels
