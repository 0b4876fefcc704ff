"""Methods, and running photos through them: decode, detect, align, describe."""
