import { Secrets } from "../core/secrets.js";
import { Calls } from "./calls.js";
import { Claims } from "./claims.js";
import { Collection, type CollectionDefinition } from "./collections.js";
import { Conversations } from "./conversations.js";
import { DamagedStore } from "./damage.js";
import { Database } from "./database.js";
import { Drafts } from "./drafts.js";
import { Edits } from "./edits.js";
import { Environments } from "./environments.js";
import { EventLog } from "./event-log.js";
import { HashChain } from "./hash-chain.js";
import { Spending } from "./spending.js";
import { TaskRecords } from "./task-records.js";
import { Tasks } from "./tasks.js";

export interface Store {
  db: Database;
  log: EventLog;
  chain: HashChain;
  tasks: Tasks;
  records: TaskRecords;
  claims: Claims;
  drafts: Drafts;
  conversations: Conversations;
  edits: Edits;
  environments: Environments;
  calls: Calls;
  spending: Spending;
  /** Every collection there is, for purge and export to go through. */
  collections: CollectionDefinition[];
  collection<Value>(definition: CollectionDefinition<Value>): Collection<Value>;
}

export function openStore(folder: string, secrets = new Secrets(), collections: CollectionDefinition[] = []): Store {
  const db = new Database(folder);
  const chain = new HashChain(db, folder);
  const log = new EventLog(db, chain, secrets);
  const spending = new Spending(db);
  const environments = new Environments(db, folder);
  const records = new TaskRecords(db, folder);
  if (records.isAheadOfDatabase()) throw new DamagedStore(folder, "out of date: it lacks the newest tasks");
  return {
    records,
    environments,
    spending,
    conversations: new Conversations(db),
    calls: new Calls(db),
    edits: new Edits(db),
    db,
    log,
    chain,
    tasks: new Tasks(db, log, spending, environments, records),
    claims: new Claims(db, records),
    drafts: new Drafts(db),
    collections,
    collection(definition) {
      if (collections.includes(definition)) return new Collection(db, definition);
      throw new Error(`The collection "${definition.topic}" is in no feature's storage, so purge would miss it.`);
    },
  };
}
