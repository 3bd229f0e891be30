import type { Entry } from "../core/conversation.js";
import type { Database } from "./database.js";

export class Conversations {
  constructor(private readonly db: Database) {}

  load(conversation: string): Entry[] {
    const select = this.db.sql<string>("SELECT entry FROM conversations WHERE conversation = ? ORDER BY id").pluck();
    return select.all(conversation).map((entry) => JSON.parse(entry));
  }

  append(task: number, conversation: string, entry: Entry): void {
    this.db.sql("INSERT INTO conversations VALUES (NULL, ?, ?, ?)").run(task, conversation, JSON.stringify(entry));
  }
}
