"""Benchmarks of a team's archive: 100 journals with a million records in all, shipped and queried."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import history
import psycopg
from meter import COMMAND, medians, scratch, seconds, show
from support.postgres import running_server

JOURNALS, RECORDS, AT_ONCE = 100, 10_000, 2
QUERIES = {
    "high risk allowed last week": "prompts WHERE risk = 'high' AND outcome = 'allowed'"
    " AND asked > now() - interval '7 days'",
    "one user's prompts": "prompts WHERE username = 'dev7'",
    "a search of every command": "prompts WHERE request LIKE '%rm -rf build/77%'",
    **{view: view for view in ("team", "risk", "oversight", "tool_calls", "gaps", "denied_then_allowed")},
}


def run(*words: object) -> None:
    subprocess.run([COMMAND, *map(str, words)], check=True, capture_output=True)


def team() -> None:
    with scratch() as folder, running_server() as server:
        paths = [folder / f"dev{number}.db" for number in range(JOURNALS)]
        for path in paths:
            history.make(path, RECORDS, path.stem)
        run("key")
        run("archive", "init", url := server.url(server.new_database()))
        with psycopg.connect(url, autocommit=True, options="-c search_path=agent_journal") as db:

            def ship_all(*words: str) -> float:
                with ThreadPoolExecutor(AT_ONCE) as pool:
                    return seconds(
                        lambda: list(pool.map(lambda path: run("ship", url, "--journal", path, *words), paths))
                    )

            def megabytes() -> float:
                db.execute("VACUUM ANALYZE")
                return db.execute("SELECT pg_database_size(current_database())").fetchone()[0] / 1e6

            times, sizes = {"facts": ship_all()}, {"facts": megabytes()}
            times |= {"then content": ship_all("--content"), "nothing new": ship_all()}
            assert db.execute("SELECT count(*) FROM records").fetchone()[0] >= JOURNALS * RECORDS
            show("Shipping", times, "s")
            show("The archive", sizes | {"with content": megabytes()}, "MB")

            def query(source: str) -> float:
                return 1000 * seconds(lambda: db.execute(f"SELECT * FROM {source}").fetchall())

            show("Queries", medians(5, {name: partial(query, source) for name, source in QUERIES.items()}), "ms")
        jobs = {
            "verify": ("verify", url),
            "pull a month": ("archive", "pull", url, "--since", "30d", "-o", folder / "month.db"),
        }
        show("Review", {name: seconds(partial(run, *words)) for name, words in jobs.items()}, "s")
