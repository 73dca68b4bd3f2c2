"""The papers' claims that the lessons put to the test. Each is declared here, and only here."""

from course_lib.experiments.claims import chained, deeppose, hands, hourglass, lifter
from course_lib.experiments.claims.claim import Claim

_PAPERS = deeppose, hourglass, chained, lifter, hands
CLAIMS = {claim.name: claim for paper in _PAPERS for claim in paper.CLAIMS}

__all__ = ["CLAIMS", "Claim"]
