from hypothesis import given, settings
from hypothesis import strategies as st

from support.decoding import decoder_for, message
from support.fuzzing import DECODERS, check, fuzz

QUICK = settings(derandomize=True, max_examples=120, deadline=None)
ROW_KEYS = ["depth", "DEPT(ft)", "time", "asset", "sample", "pass"]
RECORD_KEYS = ["value", "id", "q", "unit", "data", "ash_quality"]
KEYS = st.sampled_from(["ash", "Ash", "Mar", "net_cv(kJ/kg)", "RT", "layer", "x", *ROW_KEYS, *RECORD_KEYS])
ORDINARY = st.floats(1, 90) | st.integers(1, 90)
SCALARS = (
    st.floats()
    | st.integers()
    | st.text(max_size=5)
    | st.sampled_from([None, True, False, -999.25, -999, 192, "ash", "bad", "%", "n/a", "1,5", 1.7e9, 10**30])
)
DOCUMENTS = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4)
)


@QUICK
@given(st.lists(DOCUMENTS, max_size=4))
def test_any_json_gives_sound_readings_or_a_reason(documents):
    decoder = decoder_for("#")
    for document in documents:
        check(decoder, message(document))


@QUICK
@given(st.dictionaries(KEYS, ORDINARY, max_size=5), st.data(), st.sampled_from(["#", "+/{asset}/{signal}"]))
def test_a_message_reads_the_same_whatever_came_before(usual, data, topic):
    usual |= {"value": 1.0} if "signal" in topic else {"sulfur": 1.0}
    usual |= {key: fit for key, fit in {"time": 1.7e9, "q": 192, "unit": "%"}.items() if key in usual}
    warm = decoder_for(topic)
    warm.decode([message(usual, "plant/u1/ash")] * 10)
    for _ in range(4):
        changes = data.draw(st.dictionaries(st.sampled_from(sorted(usual)), ORDINARY | SCALARS, max_size=2))
        sent = message(dict(data.draw(st.permutations(list((usual | changes).items())))), "plant/u1/ash")
        assert warm.decode([sent]) == decoder_for(topic).decode([sent])


def test_readings_of_one_shape_share_their_signals():
    rows = [{"ash": 1, "sulfur": 2}] * 20 + [{"sulfur": "2", "Ash": 1, "other": 0}]
    assert len({id(r.signals) for r in decoder_for().decode([message(row) for row in rows])[0]}) == 1


def test_batching_changes_nothing_in_mutated_streams():
    for name, (settings_, _) in DECODERS.items():
        sent = list(fuzz(name, seed=1, count=400))
        whole = decoder_for(**settings_).decode(sent)
        single = decoder_for(**settings_)
        parts = [check(single, one) for one in sent]
        assert whole == ([r for part in parts for r in part[0]], [r for part in parts for r in part[1]])
        assert whole[0] and whole[1]
