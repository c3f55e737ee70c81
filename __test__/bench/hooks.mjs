// Hooks as a host runs them: the installed command, through a shell and the launcher.
import assert from "node:assert/strict";
import { join } from "node:path";

import { CheckpointService } from "@phyzess/pappra/continuity";

import { npmInstall } from "./downloads.mjs";
import { claudeHook, django, emptyScript, interleave, report } from "./measure.mjs";

const TASKS = 1000;
const FAILURE = `Exit code 1\n${"tests/test_form.py ....\n".repeat(100)}E   assert 2 == 3\n1 failed`;

export default async function hooks(place) {
  const small = place
    .repo("small", { "README.md": "# App\n", "src/app.js": "export {};\n" })
    .init()
    .commit();
  await addTasks(small, TASKS);
  small.pappra("host", "install", "--host", "claude", "--scope", "user", "--apply");
  const large = django(place).init().commit();
  await addTasks(large, 1);

  const inSmall = await measure(small, "src/app.js", "1,000 tasks", 1.5);
  await measure(large, "django/db/models/query.py", "Django", 1.5);
  await compareWithBacklog(small, inSmall);
}

async function addTasks(repo, count) {
  const service = new CheckpointService(repo.dir, { env: repo.env });
  for (let n = 1; n <= count; n++) {
    const notes = {
      decisions: [`Decision ${n}`],
      attempted: [`Attempt ${n}`],
      nextActions: [`Step ${n}`],
    };
    assert.ok(
      (await service.save({ taskId: `task-${n}`, objective: `Objective ${n}`, ...notes })).ok,
    );
  }
}

async function measure(repo, editedFile, label, startTarget) {
  repo.write({ [editedFile]: `${repo.read(editedFile)}\n` });
  const hook = claudeHook(repo);
  const prompt = (fields) =>
    hook("UserPromptSubmit", { prompt: "Make the login form keep its values", ...fields });
  const empty = emptyScript(repo);
  let sessions = 0;
  const cases = {
    empty: () => repo.must(process.execPath, [empty]),
    start: () =>
      assert.ok(hook("SessionStart", { session_id: `new-${sessions++}` }).includes(editedFile)),
    prompt: () => prompt(),
    // A session's first prompt always looks at the tree for the reminder; later, one in five does.
    looking: () => prompt({ session_id: `new-${sessions++}` }),
    tool: () => hook("PreToolUse", { tool_use_id: "call" }),
    edit: () =>
      hook("PostToolUse", {
        session_id: "e",
        tool_name: "Edit",
        tool_input: { file_path: repo.path(editedFile) },
      }),
    command: () =>
      hook("PostToolUseFailure", {
        session_id: "c",
        tool_name: "Bash",
        tool_input: { command: "pytest" },
        error: FAILURE,
      }),
    stop: () => hook("Stop", { last_assistant_message: "The form keeps its values now" }),
  };
  const ms = await interleave(cases);
  const show = (what, name, atMost) =>
    report(`${what}, ${label}`, ms[name] / ms.empty, {
      atMost,
      detail: `${ms[name].toFixed(0)} ms`,
    });
  show("session start", "start", startTarget);
  show("prompt", "prompt", 1.25);
  show("prompt that looks at the tree", "looking");
  show("before one of our tools", "tool", 1.3);
  show("after an edit", "edit", 1.2);
  show("after a failed test", "command", 1.2);
  show("end of turn", "stop", 1.3);
  return cases;
}

/** Its session-start context is its task list. The program is run directly, without its Node wrapper. */
async function compareWithBacklog(repo, { empty, start }) {
  const modules = npmInstall("backlog.md", "1.52.0");
  const program = join(modules, `backlog.md-${process.platform}-${process.arch}/backlog`);
  const theirs = repo.at("..").repo("backlog", { "README.md": "# App\n" });
  theirs.must(program, ["init", "App", "--defaults", "--integration-mode", "none"]);
  theirs.must(program, ["config", "set", "remoteOperations", "false"]);
  for (let n = 1; n <= TASKS; n++) {
    const head = `id: TASK-${n}\ntitle: Objective ${n}\nstatus: To Do\nassignee: []\ncreated_date: '2026-01-01'\nlabels: []\ndependencies: []`;
    theirs.write({
      [`backlog/tasks/task-${n} - Objective-${n}.md`]: `---\n${head}\n---\n\n## Description\n\nDecision ${n}\n`,
    });
  }
  theirs.commit();
  const backlog = () =>
    assert.match(theirs.must(program, ["task", "list", "--plain"]), /Objective 1\b/);
  const ms = await interleave({ empty, start, backlog }, 11);
  report("Backlog.md 1.52 task list, 1,000 tasks", ms.backlog / ms.empty, {
    detail: `${(ms.backlog / ms.start).toFixed(1)} times our session start`,
  });
}
