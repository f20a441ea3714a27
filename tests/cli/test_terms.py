"""A report explains the terms that it uses, so that it can be read without the manual."""

import pytest

from tests.cli.running import run


@pytest.mark.parametrize(
    ("command", "explanations"),
    [
        ("check five-state", ["A mean path is"]),
        ("limit baird --radius 2", ["The limit set is where", "W is the span"]),
        ("scan two-state --over beta", ["If C is stable", "F is the follow-on trace"]),
        ("truncation five-state --K 5", ["length √3·K", "The rest point is", "The gap,"]),
        ("simulate five-state --stepsize 0.1,0.2 --steps 9", ["An error is", "An iterate is"]),
    ],
)
def test_the_terms_are_explained(command, explanations):
    said = run(*command.split()).words
    assert [each for each in explanations if each not in said] == []


def test_the_mean_paths_time_counts_the_restarts_of_episodes():
    assert "Time is the sum of the stepsizes." in run("limit", "five-state").words
    # An episode has four steps, and the restart is a fifth.
    assert "Time is 1.25 × the sum of the stepsizes." in run("limit", "interest").words
