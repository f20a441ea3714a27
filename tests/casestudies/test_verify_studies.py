"""Small versions of the studies of `verify` in `casestudies.checks`."""

import etdtheory as etd
from casestudies.checks.false_agreements import TRUE, offers
from casestudies.checks.false_alarms import draw
from casestudies.checks.verify_advice import followed


def test_nothing_false_is_agreed_to_and_the_truth_can_be():
    found = [each[1:] for seed in (2, 5) for each in offers(seed, budget=2e6)]
    true = {verdict for offer, verdict in found if offer in TRUE}
    false = {verdict for offer, verdict in found if offer not in TRUE}
    assert (true, false) == ({"agrees", "inconclusive"}, {"disagrees", "inconclusive"})


def test_the_relatives_raise_no_false_alarm():
    drawn = (draw(seed, relatives=True) for seed in range(6))
    verdicts = [etd.verify(problem, budget=2e6, **options).verdict for problem, options, _ in drawn]
    assert "agrees" in verdicts and "disagrees" not in verdicts


def test_nothing_false_is_agreed_to_for_the_relatives():
    found = [each[1:] for each in offers(5, 5e5, relatives=True)]  # A user's own, in episodes.
    assert "disagrees" not in {verdict for offer, verdict in found if offer in TRUE}
    assert {verdict for offer, verdict in found if offer not in TRUE} == {
        "disagrees",
        "inconclusive",
    }


def test_advice_that_is_followed_settles_the_matter():
    verdicts = dict(followed(2, most=1e8))
    assert verdicts == {
        "a budget, for the truth": "agrees",
        "a budget, for a false claim": "disagrees",
        "settings for your runs": "agrees",
    }


def test_a_bias_that_has_not_begun_to_fade_is_no_fault():
    """The runs miss a proven rest point by 102%, 91% and 75% as the stepsize halves."""
    problem, options, _ = draw(275)
    cut = {"truncate": "trace", "psi": "clip", "K": 25.5}
    result = etd.verify(problem, seed=275, budget=2e7, **options, **cut)
    assert (result.verdict, result.ordinary.cause) == ("inconclusive", "stepsize_bias")
