#!/usr/bin/env python3
"""Loads an application into PostgreSQL, exactly once: an init, then deltas. After a failure, run it again.

psql finds the database by the PG* variables, and deltaq its configuration by $DELTAQ_CONFIG.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from tables import LoadError, Tables, escaped

CHUNK_BYTES = 1 << 20
# deltaq keeps PGPASSWORD from its loader if its own configuration names it too, so it goes by this name.
PASSED_PASSWORD = "DELTAQ_LOAD_PGPASSWORD"

BEGIN = """
    BEGIN;
    SET LOCAL client_encoding = 'UTF8';
    SET LOCAL client_min_messages = warning;
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL extra_float_digits = 1;
"""
READ_POINTER = """
    SELECT pg_advisory_xact_lock(hashtext('deltaq_pointers')) \\gset
    CREATE TABLE IF NOT EXISTS deltaq_pointers (
        application text PRIMARY KEY,
        pointer text NOT NULL,
        request text NOT NULL,
        booked_at timestamptz NOT NULL DEFAULT now()
    );
    SELECT pointer FROM deltaq_pointers WHERE application = :'application';
"""
# One of these comes first, so that its lock makes racing loaders take turns before any has copied a row.
INSERT_POINTER = """
    INSERT INTO deltaq_pointers (application, pointer, request)
    VALUES (:'application', :'pointer', :'request') ON CONFLICT DO NOTHING;
"""
REPLACE_POINTER = """
    UPDATE deltaq_pointers SET pointer = :'pointer', request = :'request', booked_at = now()
    WHERE application = :'application' AND pointer = :'after';
"""
REQUIRE_POINTER = """
    \\if :ROW_COUNT
    \\else
        DO $$ BEGIN RAISE 'the stored pointer has changed since this load began'
            USING HINT = 'Another load came first, or the database was restored.'; END $$;
    \\endif
"""


def transact(script: Iterable[bytes], **variables: str) -> str:
    """Returns what the script selects. COMMIT is sent last, so a script that is cut short changes nothing."""
    command = ["psql", "--no-psqlrc", "--no-password", "--quiet", "--tuples-only", "--no-align"]
    command += [f"--set={name}={value}" for name, value in (variables | {"ON_ERROR_STOP": "1"}).items()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as psql:
        assert psql.stdin and psql.stdout
        # psql leaves at its first error, and prints it.
        with suppress(BrokenPipeError), psql.stdin:
            psql.stdin.write(BEGIN.encode())
            psql.stdin.writelines(script)
            psql.stdin.write(b"COMMIT;\n")
        output = psql.stdout.read()
    if psql.returncode != 0:
        raise LoadError("the database transaction failed; mend the cause and run the loader again")
    return output.decode().strip()


class Loader:
    def __init__(self, deltaq: str, application: str, destination: str) -> None:
        self._deltaq = deltaq
        self._application = application
        self._destination = destination
        self._request = ["request", application, f"--destination={destination}"]
        self._tables = [Tables(each) for each in self._ask("describe", application)["datasources"]]

    def load(self, booking_command: list[str]) -> int:
        """Has deltaq spool the state, or all that lies after the stored pointer, and then call `book`."""
        pointer = transact([READ_POINTER.encode()], application=self._application)
        start = self._prepare_delta(pointer) if pointer else self._prepare_init()
        booking = shlex.join([*booking_command, f"--book-after={pointer}"])
        options = [start, "--format=csv", f"--exec=exec {booking}"]
        passed = {PASSED_PASSWORD: os.environ["PGPASSWORD"]} if "PGPASSWORD" in os.environ else {}
        status = subprocess.call([self._deltaq, *self._request, *options], env=os.environ | passed)
        if status < 0:
            raise LoadError(f"deltaq was ended by signal {-status}; run the loader again")
        return status

    def book(self, after: str) -> None:
        """Books the spooled rows and their pointer, unless the stored pointer is no longer `after`.

        That is empty for an init, which also makes the tables.
        """
        if PASSED_PASSWORD in os.environ:
            os.environ["PGPASSWORD"] = os.environ[PASSED_PASSWORD]
        pointer, request = os.environ["DELTAQ_POINTER"], os.environ["DELTAQ_REQUEST"]
        script = self._booking(Path(os.environ["DELTAQ_DIR"]), is_init=not after)
        transact(script, application=self._application, after=after, pointer=pointer, request=request)

    def _booking(self, folder: Path, *, is_init: bool) -> Iterator[bytes]:
        yield ((INSERT_POINTER if is_init else REPLACE_POINTER) + REQUIRE_POINTER).encode()
        for tables in self._tables:
            if is_init:
                yield tables.create().encode()
            with (folder / f"{tables.datasource}.csv").open("rb") as file:
                header = file.readline()
                yield tables.copy(header.decode().rstrip().split(",")).encode()
                yield header
                while chunk := file.read(CHUNK_BYTES):
                    yield escaped(chunk)
            yield b"\\.\n" + tables.book().encode()

    def _prepare_init(self) -> str:
        """An earlier init that is still yellow was not booked here. Should it yet be, only one can commit."""
        inits = self._inits()
        if "green" in inits.values():
            raise LoadError(
                f"{self._destination} has an init of {self._application}, but this database has no pointer\n"
                "hint: check the PG* variables; to fill a new database, name a new --destination"
            )
        for init in inits:
            self._ask("fail", init, "--reason=the database has not booked it")
        return "--mode=init"

    def _prepare_delta(self, pointer: str) -> str:
        """An init whose loader did not live to report its commit is booked, yet red and so removed."""
        after = f"--after={pointer}"
        if not self._inits():
            self._ask(*self._request, "--mode=init-no-data", after)
        return after

    def _inits(self) -> dict[str, str]:
        """The status of each init that the destination has for this application."""
        ours = {(self._destination, tables.datasource) for tables in self._tables}
        inits = self._ask("init", "list")["inits"]
        return {
            each["id"]: each["status"] for each in inits if (each["destination"], each["datasource"]) in ours
        }

    def _ask(self, *arguments: str) -> dict[str, Any]:
        call = subprocess.run(
            [self._deltaq, *arguments, "--json"], capture_output=True, text=True, check=False
        )
        if call.returncode != 0:
            raise LoadError(f"deltaq failed:\n{call.stderr.rstrip()}")
        return dict(json.loads(call.stdout))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("application")
    parser.add_argument("--destination", default="warehouse", help="one per database; default: %(default)s")
    parser.add_argument("--deltaq", default="deltaq", metavar="PROGRAM", help="default: found on the PATH")
    parser.add_argument("--book-after", help=argparse.SUPPRESS)
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    loader = Loader(options.deltaq, options.application, options.destination)
    if options.book_after is None:
        return loader.load([sys.executable, __file__, options.application, f"--deltaq={options.deltaq}"])
    loader.book(options.book_after)
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
    except (LoadError, OSError) as failure:
        sys.exit(f"load.py: {failure}")
