"""Slips of the keyboard, the same ones on every run."""

import random


def damaged(text, times, typos, most=1):
    """Copies of the text, in each of which up to `most` characters are dropped or replaced by one of `typos`."""
    dice = random.Random(text)
    for _ in range(times):
        characters = list(text)
        for _ in range(dice.randint(1, most)):
            characters[dice.randrange(len(characters))] = dice.choice(["", *typos])
        yield "".join(characters)
