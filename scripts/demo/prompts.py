"""The subjects of the demo corpus and the texts of their utterances."""

from numpy.random import Generator

SUBJECT_NAMES = (
    *("alpha", "bravo", "cobalt", "delta", "echo", "falcon", "granite", "hotel", "indigo"),
    *("jigsaw", "kilo", "lantern", "meteor", "november", "orbit", "pilot", "quebec", "radar"),
    *("saturn", "tango"),
)
SEXES = "fmmfmffmmffmfmmfmffm"  # in this order, each protocol's subsets have both sexes
PASS_PHRASE = "my yellow boat is sailing through the fog"
TAKE_COUNTS = {1: (4, 4), 2: (1, 2), 3: (1, 2)}  # by session: (pass phrases, logins)

BABBLE_SENTENCES = (
    "We moved the long table nearer the window so that everyone could read the small print",
    "The last bus was late again and half the passengers decided to walk along the river",
    "Could you bring a jar of honey and some fresh bread when you come over this evening",
    "Nobody had watered the garden for weeks but the beans were taller than the fence",
    "I thought the museum closed at noon until a guard showed us the other entrance",
    "She painted the kitchen green and then changed her mind before the brushes were dry",
    "If the weather holds we should reach the top of the hill well ahead of the others",
    "They keep the spare chairs in a cupboard under the stairs behind the old piano",
    "His bicycle makes a strange clicking noise whenever he changes gear on a slope",
    "The soup needs a little more pepper although the children will probably disagree",
    "Our neighbours are building a shed and the hammering starts just after breakfast",
    "Please leave the parcel with the shop on the corner if there is no answer at the door",
    "After the concert we looked everywhere for the car and found it in the very next street",
    "My cousin grows tomatoes on her balcony and gives most of them away by the end of August",
)

# espeak-ng's "eighty" and "ninety" are often misrecognised, so the numbers stop at 79.
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy")
_UNITS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine")


def generate_prompts(subject: str, session: int, rng: Generator) -> dict[str, str]:
    """Return the text of each clip of a session, by clip name. A comma marks a pause."""
    pass_phrase_count, login_count = TAKE_COUNTS[session]
    prompts = {f"pass{take + 1}": PASS_PHRASE for take in range(pass_phrase_count)}
    for take in range(login_count):
        numbers = " ".join(f"{rng.choice(_TENS)} {rng.choice(_UNITS)}" for _ in range(3))
        prompts[f"login{take + 1}"] = f"{subject}, {numbers}"
    return prompts
