import { UsageError } from "../../../core/errors.js";
import { CATALOG } from "../../../features/catalog.js";
import type { ChatState } from "../../../features/chat/storage.js";
import { plain } from "../../../text/format.js";
import type { DebateSettings } from "../../terminal/chat/debate-room.js";
import { fieldOf, YOLO_FLAG } from "../../usage.js";
import type { SurfaceCommand } from "../command.js";
import type { Session } from "../session.js";

export async function openChat(session: Session, place: ChatState, debate?: DebateSettings): Promise<undefined> {
  const { Chat } = await import("../../terminal/chat/chat.js");
  session.catchInterrupts();
  for (const line of await new Chat(session.context, place, session.paint, debate).run())
    session.say((paint) => paint("dim", plain(line)));
}

/** The flags with which `new` chooses an agent, a model, an effort and a mode. */
export const CHOICE_FLAGS = (CATALOG.find(({ name }) => name === "new")?.flags ?? []).filter((flag) =>
  ["agent", "model", "effort", "mode"].includes(fieldOf(flag)),
);

export const screenCommands: SurfaceCommand[] = [
  {
    name: "chat",
    summary: "Talk with an agent, in place; or pick up a task",
    types: { task: "number" },
    command: {
      usage: "chat [task]",
      help: { group: "Screens", example: "baton chat --agent builtin" },
      flags: [...CHOICE_FLAGS, YOLO_FLAG],
    },
    async run(session, { task: id, ...choices }) {
      const place: ChatState = { cwd: session.context.cwd, choices, chat: true };
      if (id !== undefined) {
        const { id: task, repo } = await session.invoke("open", { task: id });
        Object.assign(place, { task, cwd: repo });
      }
      if (choices.agent || choices.model || choices.effort)
        await session.invoke("choose", { ...choices, task: place.task });
      if (choices.mode)
        await (place.task
          ? session.invoke("mode", { task: place.task, mode: choices.mode })
          : session.invoke("check-mode", choices));
      if (session.interactive) return openChat(session, place);
      return (await import("../piped-chat.js")).pipedChat(session, place);
    },
  },
  {
    name: "tui",
    summary: "A full-screen board of the open tasks",
    command: {
      usage: "tui",
      help: { group: "Screens", example: "baton tui --light" },
      flags: [{ spec: "--light", help: "colours for a light terminal" }],
    },
    async run(session, { light }) {
      if (!session.interactive) throw new UsageError("The board needs a terminal. In a script, use: baton list");
      const [{ Board }, { forLightGround }] = await Promise.all([
        import("../../terminal/board/board.js"),
        import("../../terminal/board/drawing.js"),
      ]);
      session.catchInterrupts();
      await new Board(session.context, light ? forLightGround(session.paint) : session.paint).run();
    },
  },
];
