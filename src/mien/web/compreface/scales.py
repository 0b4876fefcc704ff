"""mien's numbers on the scales for which CompreFace's clients have their limits."""

import numpy as np

# Double Take says "unknown" below 0.4 and accepts a match from 0.6, so no score lands between.
_NO_MATCH, _MATCH = (0, 0.39), (0.9, 1)
# Double Take asks for 0.8, and every face here has passed its detector's own threshold.
_FOUND = 0.8, 1


def similarity(score: float, threshold: float) -> float:
    """It rises with the `score`, and leaps at the `threshold`."""
    if score >= threshold:
        return round(float(np.interp(score, (threshold, max(1, threshold)), _MATCH)), 5)
    return round(float(np.interp(score, (min(0, threshold), threshold), _NO_MATCH)), 5)


def probability(confidence: float) -> float:
    """It rises with the detector's `confidence`."""
    return round(float(np.interp(confidence, (0, 1), _FOUND)), 5)
