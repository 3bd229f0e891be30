import { randomUUID } from "node:crypto";
import { ask, say, shell } from "./model/replies.js";

/** A model that knows only what its request shows, so after a crash it tries again whatever it has no result of. */
export function forgetfulModel({ text }) {
  const [, job] = /Its key is (job-\d+)/.exec(text);
  if (!text.includes("tallied")) return shell(`tally ${job}`);
  if (!text.includes("colour-") && !text.includes("no-questions")) return ask("Which one?", ["Blue", "Red"]);
  if (!text.includes("wrapped-up")) return shell(`linger > /dev/null 2>&1 & finish ${job}`);
  const [, comment] = /^(c\d+), by colleague/m.exec(text) ?? [];
  if (!comment) return say("Done.");
  return text.includes("mended-it") ? say(`${comment} done: I mended it.`) : shell(`mend ${job}`);
}

/** People on the command line, the API and Telegram. It remembers what Baton acknowledged, and all that it complained of. */
export function createCrowd({ world, telegram, entrance, pick }) {
  const [commands, notes, answers, complaints] = [new Set(), [], [], []];

  function cli(...args) {
    const running = world.baton(...args);
    commands.add(running.child);
    const done = running.then(({ code, stderr }) => {
      commands.delete(running.child);
      complaints.push(stderr);
      return code === 0;
    });
    return Object.assign(done, { child: running.child });
  }

  async function api(name, input) {
    const headers = { authorization: `Bearer ${entrance.token}`, "idempotency-key": randomUUID() };
    for (let attempt = 0; attempt < 3; attempt++) {
      try {
        const response = await fetch(`${entrance.origin}/api/actions/${name}`, {
          method: "POST",
          headers,
          body: JSON.stringify(input),
        });
        complaints.push((await response.json()).error ?? "");
        return response.ok;
      } catch {
        await cli("ui", "--no-browser");
      }
    }
    return false;
  }

  async function note(task) {
    const text = `note ${randomUUID().slice(0, 8)}`;
    const send = pick([
      () => cli("note", task, text),
      () => api("note", { task, note: text }),
      () => api("say", { task, text: `/note ${text}` }),
    ]);
    if (await send()) notes.push({ task, text });
  }

  async function reply(task, { id: request, kind, summary }) {
    const answer = `colour-${request}`;
    function press() {
      const message = telegram.messages.findLast(
        ({ text, buttons }) => buttons[0]?.text === "Allow" && text.includes(summary),
      );
      if (message) telegram.press(message, "Allow");
    }
    const send = pick(
      kind === "permission"
        ? [() => cli("allow", task, "--request", request), () => api("allow", { task, request }), press]
        : [() => cli("answer", task, answer, "--request", request), () => api("answer", { task, request, answer })],
    );
    if (await send()) answers.push({ task, request, text: kind === "permission" ? undefined : answer });
  }

  return { commands, notes, answers, complaints, cli, api, note, reply };
}
