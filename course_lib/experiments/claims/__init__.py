"""The papers' claims that the lessons put to the test. Each is declared here, and only here."""

from course_lib.experiments.claims import deeppose, hourglass, lifter
from course_lib.experiments.claims.claim import Claim

CLAIMS = {claim.name: claim for paper in (deeppose, hourglass, lifter) for claim in paper.CLAIMS}

__all__ = ["CLAIMS", "Claim"]
