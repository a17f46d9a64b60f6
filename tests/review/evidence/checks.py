"""A few invented fact-checks."""

from pamas.review.evidence.records import Document
from pamas.settings.review import EvidenceOptions
from pamas.spelling import iso_time

DAY = 86_400
EMBEDDER = EvidenceOptions().embedder


def check(name, claim, rating, day=100):
    return Document(
        name, claim, None, f"https://checks.example/{name}", "Checks", day * DAY, rating
    )


DAM = check("dam", "The Elm River dam has burst and flooded the town of Ashby.", "False")
LEMON = check("lemon", "Drinking hot lemon water cures cancer.", "Pants on Fire", day=300)
BRIDGE = check("bridge", "The Ashby bridge will close for repairs in March.", "True")
TAX = check("tax", "The council has doubled the tax on bicycles.", "Half true")
REPORT = Document("report", "Engineers inspected the Elm River dam and found it sound.")
DOCUMENTS = DAM, LEMON, BRIDGE, TAX, REPORT
REPEAT = "BREAKING: the Elm River dam just burst and Ashby is flooded!! #AshbyFlood"

FEED = {
    "dataFeedElement": [
        {
            "item": [
                {
                    "@type": "ClaimReview",
                    "claimReviewed": each.text,
                    "url": each.url,
                    "datePublished": iso_time(each.published_at),
                    "author": {"name": each.publisher},
                    "reviewRating": {"alternateName": each.rating},
                }
            ]
        }
        for each in DOCUMENTS
        if each.rating
    ]
}
