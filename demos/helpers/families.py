"""The two family trees of Figure 2, and the 104 questions that they answer."""

from random import Random

ENGLISH = [  # husband, wife, and their son and daughter if they have children
    ("Christopher", "Penelope", "Arthur", "Victoria"),
    ("Andrew", "Christine", "James", "Jennifer"),
    ("Arthur", "Margaret"),
    ("James", "Victoria", "Colin", "Charlotte"),
    ("Charles", "Jennifer"),
]
ITALIAN = [
    ("Roberto", "Maria", "Emilio", "Lucia"),
    ("Pierro", "Francesca", "Marco", "Angela"),
    ("Emilio", "Gina"),
    ("Marco", "Lucia", "Alfonso", "Sophia"),
    ("Tomaso", "Angela"),
]
RELATIONS = [  # in pairs: a man's name for it, then a woman's
    "father", "mother", "husband", "wife", "son", "daughter",
    "uncle", "aunt", "brother", "sister", "nephew", "niece",
]  # fmt: skip
# By generation, with the Italians in the same order as their English twins.
PEOPLE = [
    "Christopher", "Penelope", "Andrew", "Christine",
    "Margaret", "Arthur", "Victoria", "James", "Jennifer", "Charles", "Colin", "Charlotte",
    "Roberto", "Maria", "Pierro", "Francesca",
    "Gina", "Emilio", "Lucia", "Marco", "Angela", "Tomaso", "Alfonso", "Sophia",
]  # fmt: skip
FEATURES = {  # of each person in turn. The network is told none of them.
    "nationality": [0] * 12 + [1] * 12,
    "generation": [1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3] * 2,
    "branch": [-1, -1, 1, 1, -1, -1, -1, 1, 1, 1, 0, 0] * 2,  # the grandchildren belong to both
}


def answers(families):
    """{(person, relation): those who are that to the person}, for each question with an answer."""
    men = {man for family in families for man in family[::2]}
    parent = {(child, adult) for family in families for child in family[2:] for adult in family[:2]}
    spouse = both_ways({family[:2] for family in families})
    sibling = both_ways({family[2:] for family in families if family[2:]})
    uncle_or_aunt = chain(parent, sibling) | chain(chain(parent, sibling), spouse)
    links = [parent, spouse, reverse(parent), uncle_or_aunt, sibling, reverse(uncle_or_aunt)]
    found = {}
    for pairs, male, female in zip(links, RELATIONS[::2], RELATIONS[1::2], strict=True):
        for person, other in sorted(pairs):
            found.setdefault((person, male if other in men else female), []).append(other)
    return found


def reverse(pairs):
    return {(b, a) for a, b in pairs}


def both_ways(pairs):
    return pairs | reverse(pairs)


def chain(first, second):
    return {(a, c) for a, b in first for middle, c in second if b == middle}


ANSWERS = answers(ENGLISH + ITALIAN)


def split(seed):
    """100 questions to train on, and 4 to hold out."""
    held_out = Random(f"split {seed}").sample(list(ANSWERS), 4)
    return [question for question in ANSWERS if question not in held_out], held_out


def encode(questions):
    """Rows with the units of the person and the relation on, and targets with the answers on."""
    rows = [[float(name in question) for name in PEOPLE + RELATIONS] for question in questions]
    targets = [[float(name in ANSWERS[question]) for name in PEOPLE] for question in questions]
    return rows, targets
