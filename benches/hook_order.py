"""Lists the functions that the hook runs, the most used first, for `build.rs` to link side by side.

Usage: python3 benches/hook_order.py BINARY > src/hook/link-order.txt
BINARY is a release build that has its symbols: `cargo rustc --release --bin unslop-guard -- -C strip=none`.
It needs Valgrind.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

EXAMPLE = Path(__file__).resolve().parents[1] / "examples" / "clamp"
MANAGED = "src/clamp.py"
COMMANDS = [
    "ls -la src",
    "cd src && grep -rn step . | head -5 && git status --short",
    "cargo test --all 2>&1 | tail -20",
    "npm test",
    'git add -A && git commit -m "Mend it"',
    f"sed -i s/7/8/ {MANAGED}",
    "sed -i s/7/8/ src/*.py",
    f"echo x > {MANAGED}",
    "cat > notes.txt <<'E'\ntext\nE",
    'for file in src/*.py; do wc -l "$file"; done',
    "rm -rf build && mkdir -p build",
    "python3 - <<'E'\nimport os\nprint(open('notes.txt').read())\nE",
    "unslop-guard run next",
]
FUNCTION = re.compile(r"fn=\(\d+\) (_(?:ZN|R)[\w$.]+)")
# In either form of mangled name, the part that changes from build to build.
HASH = re.compile(r"(?<=17h)[0-9a-f]{16}E.*|(?<=Cs)[0-9A-Za-z]{9,11}(?=_)")

Event = dict[str, object]


def events(root: Path, ticket: str, own_file: str) -> list[Event]:
    def call(tool: str, tool_input: dict[str, str], role: str | None = None) -> Event:
        return {"tool_name": tool, "tool_input": tool_input, "agent_type": role, "agent_id": role}

    def on_file(tool: str, path: str, role: str | None = None) -> Event:
        return call(tool, {"file_path": str(root / path), "old_string": "a", "new_string": "b", "content": "c"}, role)

    role = "unslop:archaeologist"
    calls = [on_file(tool, path) for tool in ("Read", "Edit", "Write") for path in (MANAGED, "notes.txt")]
    calls += [call("Bash", {"command": command}) for command in COMMANDS]
    calls += [call("Agent", {"subagent_type": role, "prompt": ticket}), call("Grep", {"pattern": "a"})]
    calls += [on_file("Read", own_file, role), on_file("Write", own_file, role)]
    calls += [on_file("Read", MANAGED, "unslop:mason"), call("Bash", {"command": "ls"}, "unslop:builder")]
    of_tools = [{"hook_event_name": name, **one} for name in ("PreToolUse", "PostToolUse") for one in calls]
    others: list[Event] = [{"hook_event_name": name} for name in ("SubagentStart", "SubagentStop", "Stop")]
    return [{"session_id": "s", "tool_use_id": "t", "cwd": str(root), **event} for event in of_tools + others]


def main(binary: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root, profile = Path(scratch) / "project", Path(scratch) / "profile"
        shutil.copytree(EXAMPLE, root)
        (root / "new.py.spec.md").write_text("It does nothing.\n")
        (root / ".unslop" / "config.json").write_text('{"test_command": "true"}')
        identity = {"GIT_COMMITTER_NAME": "Sample", "GIT_COMMITTER_EMAIL": "sample@example.invalid"}
        environment = {"HOME": scratch, "PATH": "/usr/bin:/bin", **identity}

        def run(*words: str | Path, given: str = "") -> str:
            done = subprocess.run(
                words, cwd=root, env=environment, input=given, capture_output=True, text=True, check=True
            )
            return done.stdout

        run("git", "init")
        run(binary, "stamp", MANAGED)
        ticket = json.loads(run(binary, "run", "start", "sync", "new.py"))["tickets"][0]
        uses: Counter[str] = Counter()
        for event in events(root, ticket["id"], ticket["writes"][0]["path"]):
            profiler = ["valgrind", "--tool=callgrind", "--demangle=no", f"--callgrind-out-file={profile}"]
            run(*profiler, binary, "hook", given=json.dumps(event))
            uses.update({HASH.sub("*", name) for name in FUNCTION.findall(profile.read_text())})
    print("\n".join(sorted(uses, key=lambda name: (-uses[name], name))))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
