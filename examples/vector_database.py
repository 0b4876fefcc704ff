"""Name visitors from a vector database: PostgreSQL with pgvector. See docs/embeddings.md."""

import argparse
from pathlib import Path

import numpy as np
import psycopg
from pgvector.psycopg import register_vector

import mien


def prominence(face):
    left, top, right, bottom = face.box
    return (right - left) * (bottom - top) * face.confidence


def template(photos):
    """One embedding for a person, or None if no photo has a usable main face."""
    main = [max(report.faces, key=prominence) for report in mien.embed_all(photos) if report.faces]
    weighted = [face.quality * face.embedding for face in main if not face.reason]
    return sum(weighted) / np.linalg.norm(sum(weighted)) if weighted else None


def enrol(database, people):
    # A temporary table ends with the connection, so it cannot harm one of the same name.
    database.execute("CREATE TEMPORARY TABLE people (name text PRIMARY KEY, embedding vector)")
    for folder in sorted(people.glob("[!.]*/")):
        if (embedding := template(folder)) is not None:
            database.execute("INSERT INTO people VALUES (%s, %s)", (folder.name, embedding))
    return database.execute("SELECT count(*) FROM people").fetchone()[0]


def name_of(database, face, threshold):
    # The operator <#> gives the inner product negated, so the closest person comes first.
    query = "SELECT name, embedding <#> %s AS negated FROM people ORDER BY negated LIMIT 1"
    name, negated = database.execute(query, (face.embedding,)).fetchone()
    return name if -negated >= threshold else "unknown"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", help="a PostgreSQL connection string")
    parser.add_argument("people", type=Path, help="a folder with a folder of photos for each name")
    parser.add_argument("visitors", help="a photo or a folder of photos")
    arguments = parser.parse_args()

    with psycopg.connect(arguments.database, autocommit=True) as database:
        database.execute("CREATE EXTENSION IF NOT EXISTS vector")
        register_vector(database)
        if not (count := enrol(database, arguments.people)):
            raise SystemExit(f"Nobody in {arguments.people} has a usable face.")
        threshold = mien.threshold(people=count)
        for report in mien.embed_all(arguments.visitors):
            names = [name_of(database, face, threshold) for face in report.faces]
            print(f"{report.file}: {report.error or ', '.join(names) or 'no face'}")
