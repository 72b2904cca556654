"""Gives ten public projects one bug each, and sees whether `epic repair` reaches its first prompt.

A refusal's advice is followed once. The projects' tools must be on the PATH. No model is called.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any


def first_prompt(root: Path, project: dict[str, Any]) -> dict[str, Any]:
    name, right, wrong = project["bug"]
    text = (root / name).read_text()
    (root / name).write_text(text.replace(right, wrong, 1))
    command = [sys.executable, "-m", "epic", "repair", str(root), "--test", project["test"], "--show-prompt"]
    done, options = subprocess.run(command, capture_output=True, text=True), ""
    if refusal := done.stderr.strip() if done.returncode else "":
        options = " ".join(
            dict.fromkeys(re.findall(r"--allow-network|--(?:allow-\w+|test-timeout) \S+", refusal))
        )
        line = text.count("\n", 0, text.index(right)) + 1
        options += f" --at {name}:{line}" if "--at FILE" in refusal else ""
        done = subprocess.run([*command, *shlex.split(options)], capture_output=True, text=True)
    if done.returncode:
        print(refusal, done.stderr, sep="\n", file=sys.stderr)
    shown = all(line.strip() in done.stdout for line in wrong.split("\n"))
    return {"reaches_a_prompt": not done.returncode, "options": options.strip(), "shows_the_fault": shown}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="a folder with a clone of each repository in projects.toml")
    parser.add_argument("--work", type=Path, required=True, help="gets the checkouts and their environments")
    parser.add_argument("--json", type=Path, required=True, help="projects that it has are not run again")
    options = parser.parse_args()
    rows = json.loads(options.json.read_text()) if options.json.exists() else {}
    for name, project in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items():
        if name in rows:
            continue
        if not (root := options.work.resolve() / name).exists():
            subprocess.run(["git", "clone", "--quiet", options.clones / name, root], check=True)
            setup = f"git checkout --quiet {project['commit']} && {project['setup']}"
            subprocess.run(setup, shell=True, cwd=root, check=True, stdout=subprocess.DEVNULL)
        subprocess.run(["git", "checkout", "--quiet", project["bug"][0]], cwd=root, check=True)
        rows[name] = {"tools": project["tools"], **first_prompt(root, project)}
        options.json.write_text(json.dumps(rows, indent=1) + "\n")
        print(name, rows[name], flush=True)


if __name__ == "__main__":
    main()
