import { UsageError } from "../../../core/errors.js";
import type { ChatState } from "../../../features/chat/storage.js";
import type { DebateSettings } from "../../terminal/debate-room.js";
import type { CliCommand } from "../command.js";
import { numberArgument, type Session } from "../session.js";
import { CHOICE_OPTIONS } from "./start.js";

export async function openChat(session: Session, place: ChatState, debate?: DebateSettings): Promise<undefined> {
  const { Chat } = await import("../../terminal/chat.js");
  session.catchInterrupts();
  const task = await new Chat(session.context, place, session.paint, debate).run();
  if (task !== undefined) session.say((paint) => paint("dim", `Any work goes on. To come back: baton chat ${task}`));
}

export const screenCommands: CliCommand[] = [
  {
    usage: "chat [id]",
    summary: "Talk with an agent, in place; or pick up a task",
    example: "baton chat --agent builtin",
    options: [
      ...CHOICE_OPTIONS.filter(([flags]) => !/budget|steps/.test(flags)),
      ["--yolo", "the same as --mode full-access"],
    ],
    async run(session, [id], { agent, provider, model, effort, mode, yolo }) {
      const choices = {
        agent: agent ?? provider,
        model,
        effort,
        mode: yolo ? "full-access" : mode,
      } as ChatState["choices"];
      const place: ChatState = { cwd: session.context.cwd, choices, chat: true };
      if (id !== undefined) {
        const { id: task, repo } = await session.invoke("open", { task: numberArgument(id) });
        Object.assign(place, { task, cwd: repo });
      }
      if (choices.agent || model || effort) await session.invoke("choose", { ...choices, task: place.task });
      if (choices.mode)
        await (place.task
          ? session.invoke("mode", { task: place.task, mode: choices.mode })
          : session.invoke("check-mode", choices));
      return session.interactive
        ? openChat(session, place)
        : (await import("../piped-chat.js")).pipedChat(session, place);
    },
  },
  {
    usage: "tui",
    summary: "A full-screen board of the open tasks",
    example: "baton tui --light",
    options: [["--light", "colours for a light terminal"]],
    async run(session, _args, { light }) {
      if (!session.interactive) throw new UsageError("The board needs a terminal. In a script, use: baton list");
      const [{ Board }, { forLightGround }] = await Promise.all([
        import("../../terminal/board.js"),
        import("../../terminal/board-view.js"),
      ]);
      session.catchInterrupts();
      await new Board(session.context, light ? forLightGround(session.paint) : session.paint).run();
    },
  },
];
