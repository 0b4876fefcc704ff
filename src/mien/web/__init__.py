"""The local web app: a JSON API and one page."""
