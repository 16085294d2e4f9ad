from functools import reduce

from hypothesis import given
from hypothesis import strategies as st

from askback_projections.changes import Add, Delete, Put, Update, merge

values = st.dictionaries(st.sampled_from("abc"), st.integers(-3, 3))
row_changes = st.one_of(
    values.map(lambda v: Put(None, (), v)), values.map(lambda v: Update(None, (), v)), st.just(Delete(None, ()))
)


def applied(row, change):
    if isinstance(change, Add):
        return {column: (row or {}).get(column, 0) + change.values.get(column, 0) for column in "abc"}
    if isinstance(change, Update):
        return None if row is None else row | change.values
    return dict(change.values) if isinstance(change, Put) else None


@given(
    st.none() | values, st.lists(row_changes, min_size=1) | st.lists(values.map(lambda v: Add(None, (), v)), min_size=1)
)
def test_merged_changes_do_what_they_would_one_by_one(row, changes):
    [merged] = merge(changes)

    assert applied(row, merged) == reduce(applied, changes, row)
