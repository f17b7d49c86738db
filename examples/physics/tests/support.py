"""Runs each case in a process of its own, since most are about how one starts or ends."""

import os
import subprocess
import textwrap
import unittest


class Case(unittest.TestCase):
    command: tuple[str, ...]

    def check(self, script: str, *expected: str, status: int = 0, **env: str) -> None:
        """Each line of the output must contain the expected one. Nothing may go to stderr."""
        done = subprocess.run(
            [*self.command, textwrap.dedent(script)],
            capture_output=True,
            text=True,
            env=os.environ | env,
            timeout=60,
            check=False,
        )
        self.assertEqual((done.returncode, done.stderr), (status, ""), done.stdout)
        lines = done.stdout.splitlines()
        self.assertEqual(len(lines), len(expected), done.stdout)
        for line, part in zip(lines, expected):
            self.assertIn(part, line, done.stdout)
