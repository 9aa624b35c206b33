"""Writes the synthetic sample sets into this folder: python sample_data/generate.py"""

import csv
import math
import sys
from pathlib import Path
from random import Random

# Only Random.random is promised to give the same numbers in every version of Python.
draw = Random(2).random

# Each tag: its share of the rows, and how it shifts the four measurements.
TAGS = {
    "outdoor": (0.62, (25, 5, 10, 0)),
    "people": (0.40, (0, -10, 0, 0)),
    "city": (0.20, (0, -15, -12, 22)),
    "sunset": (0.09, (-22, 30, -5, -5)),
    "snow": (0.05, (25, -28, -14, -12)),
    "wildlife": (0.03, (-8, 5, 32, 10)),
}

PHOTO_FEATURES = dict.fromkeys(["brightness", "warmth", "greenness", "edge_density"], "numeric")
PHOTO_FEATURES |= {"faces": "integer", "camera": "{phone,dslr,drone}"}

# Each topic: its share of the rows, and the words that it favours.
TOPICS = {
    "login": (0.50, "password account locked reset email"),
    "billing": (0.34, "invoice charge card payment price"),
    "delivery": (0.20, "parcel late tracking address courier"),
    "refund": (0.10, "return money cancel damaged exchange"),
    "privacy": (0.04, "data delete consent export personal"),
    "accessibility": (0.03, "screen reader contrast keyboard captions"),
}
OTHER_WORDS = "please help urgent thanks order app website today again problem"

# Each topic: its share of the rows, and how it shifts the stars, the price and the days to arrive.
REVIEW_TOPICS = {
    "quality": (0.58, (0.5, 8, 0)),
    "value": (0.36, (-0.3, 30, 0)),
    "delivery": (0.20, (-0.8, 0, 6)),
    "packaging": (0.09, (-0.5, -12, 2)),
    "customer service": (0.05, (-1.5, 10, 3)),
    "safety": (0.03, (-2.0, -20, -2)),
}

# Each tag: its share of the rows, and the words that point to it.
QUESTION_TAGS = {
    "baking": (0.45, "oven dough flour yeast crust loaf knead pastry"),
    "meat": (0.30, "steak chicken roast grill pork brisket marinade mince"),
    "storage": (0.18, "freezer fridge jar shelf leftovers thaw pantry container"),
    "equipment": (0.10, "knife skillet blender whisk griddle peeler mixer wok"),
    "safety": (0.06, "bacteria spoiled mould undercooked expired toxic rancid illness"),
    "coffee": (0.04, "espresso beans grinder brew crema filter latte barista"),
    "vegan": (0.03, "tofu seitan lentil cashew aquafaba tempeh soy oat"),
}
COMMON_WORDS = "how why best long use make my the with for after without hot cold good way"


def noise(size):
    return size * (draw() + draw() + draw() - 1.5) * 2


def labelset(shares):
    while True:
        present = [draw() < share for share, _ in shares.values()]
        if any(present):
            return present


def photo():
    present = labelset(TAGS)
    shifts = [shift for (_, shift), on in zip(TAGS.values(), present, strict=True) if on]
    measured = [f"{50 + sum(column) + noise(12):.1f}" for column in zip(*shifts, strict=True)]
    if draw() < 0.02:
        measured[1] = "?"
    faces = int(draw() * 4) + 1 if present[1] and draw() < 0.8 else int(draw() < 0.1)
    camera = "dslr" if draw() < (0.8 if present[5] else 0.2) else "phone"
    camera = "drone" if present[0] and draw() < 0.1 else camera
    return ",".join([*measured, str(faces), camera, *(str(int(on)) for on in present)])


def ticket():
    present = labelset(TOPICS)
    chances = [0.45 if on else 0.03 for on in present for _ in range(5)] + [0.12] * 10
    counts = [(draw() < chance) * (1 + int(draw() ** 3 * 3)) for chance in chances]
    cells = [f"{at} {int(value)}" for at, value in enumerate([*counts, *present]) if value]
    return "{" + ",".join(cells) + "}"


def review(number):
    present = labelset(REVIEW_TOPICS)
    topics = [name for name, on in zip(REVIEW_TOPICS, present, strict=True) if on]
    stars, price, days = map(sum, zip(*(REVIEW_TOPICS[name][1] for name in topics), strict=True))
    return {
        "review_id": f"{number:04}",
        "text": f"Synthetic review {number}, about {' and '.join(topics)}",
        "stars": min(max(round(3.5 + stars + noise(0.7)), 1), 5),
        "price": f"{max(45 + price + noise(9), 1):.2f}",
        "days": max(round(4 + days + noise(1.5)), 1),
        "channel": "app" if draw() < (0.7 if present[2] else 0.3) else "web",
        "topics": "|".join(topics),
    }


def pick(words):
    return words[int(draw() * len(words))]


def question():
    """Some of its words point to its tags, and others to any tag."""
    present = labelset(QUESTION_TAGS)
    tags = [name for name, on in zip(QUESTION_TAGS, present, strict=True) if on]
    about = [*(tag for tag in tags * 3 if draw() < 0.7), pick(list(QUESTION_TAGS))]
    words = [pick(QUESTION_TAGS[tag][1].split()) for tag in about]
    words += [pick(COMMON_WORDS.split()) for _ in range(5)]
    text = " ".join(sorted(words, key=lambda _: draw()))
    return {"text": f"Synthetic: {text}?", "tags": "|".join(tags)}


def questions():
    """One in twenty is asked again, in capitals, and some of those get other tags."""
    rows = [question() for _ in range(1200)]
    for row in rows[::20]:
        tags = row["tags"] if draw() < 0.8 else question()["tags"]
        rows.append({"text": row["text"].upper(), "tags": tags})
    return [{"id": number, **row} for number, row in enumerate(rows, 1)]


def synthetic_scores(photo_row):
    """The probabilities of an imaginary model, which sees each tag through noise."""
    present = photo_row.split(",")[-len(TAGS) :]
    scores = {}
    for (name, (share, _)), on in zip(TAGS.items(), present, strict=True):
        odds = share / (1 - share) * math.exp(1.1 * (1.8 * (int(on) - 0.5) + noise(1)))
        scores[f"synthetic_{name}"] = f"{odds / (1 + odds):.3f}"
    return scores


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def write(folder, name, about, features, labels, rows):
    lines = [f"% Synthetic data, made by sample_data/generate.py: {about}", f"@relation {name}", ""]
    lines += [f"@attribute {feature} {kind}" for feature, kind in features.items()]
    lines += [f"@attribute {label} {{0,1}}" for label in labels]
    (folder / f"{name}.arff").write_text("\n".join([*lines, "", "@data", *rows, ""]))
    xml = ['<?xml version="1.0" encoding="utf-8"?>']
    xml += ['<labels xmlns="http://mulan.sourceforge.net/labels">']
    xml += [f'<label name="{label}"></label>' for label in labels]
    (folder / f"{name}.xml").write_text("\n".join([*xml, "</labels>", ""]))


def main(folder):
    rows = [photo() for _ in range(400)]
    write(folder, "photos", "imaginary photos and their tags", PHOTO_FEATURES, TAGS, rows)

    words = " ".join([*(words for _, words in TOPICS.values()), OTHER_WORDS]).split()
    features = {f"word_{word}": "integer" for word in words}
    rows = [ticket() for _ in range(400)]
    write(folder, "tickets", "word counts of imaginary support tickets", features, TOPICS, rows)

    reviews = [review(number) for number in range(1, 401)]
    write_csv(folder / "reviews.csv", reviews)

    (scores := folder / "scores").mkdir(exist_ok=True)
    for part in "validation", "test":
        rows = [photo() for _ in range(600)]
        write(scores, part, "more imaginary photos", PHOTO_FEATURES, TAGS, rows)
        write_csv(scores / f"{part}-scores.csv", [synthetic_scores(row) for row in rows])

    write_csv(folder / "questions.csv", questions())


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
