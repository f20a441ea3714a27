import pickle
from itertools import product

import numpy as np
import pytest

from etdtheory.answer import Answer
from etdtheory.result import plain

COULD_BE = {Answer.YES: {True}, Answer.NO: {False}, Answer.UNDECIDED: {True, False}}


@pytest.mark.parametrize("answer", Answer)
def test_no_answer_passes_for_a_boolean(answer):
    with pytest.raises(TypeError, match="may be undecided"):
        bool(answer)


@pytest.mark.parametrize(("a", "b"), list(product(Answer, Answer)))
def test_a_result_is_open_only_where_an_open_operand_could_change_it(a, b):
    pairs = list(product(COULD_BE[a], COULD_BE[b]))
    assert COULD_BE[a & b] == {x and y for x, y in pairs}
    assert COULD_BE[a | b] == {x or y for x, y in pairs}
    assert COULD_BE[~a] == {not x for x in COULD_BE[a]}


def test_answers_travel_as_json_and_as_pickles():
    assert plain(list(Answer)) == [True, False, None]
    assert pickle.loads(pickle.dumps(list(Answer))) == list(Answer)
    assert Answer(np.True_) is Answer.YES
