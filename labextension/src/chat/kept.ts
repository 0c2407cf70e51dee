/** What a chat keeps in the browser because no kernel has it: drafts, failed turns and choices. */

import type { Host } from "../widget";

const KEPT_MS = 30 * 24 * 3600 * 1000;

interface Entry {
  key: [path: string, chat: string, part: string];
  /** Ids of the notebook's session and cells, which a new notebook at its path does not share. */
  marks: string[];
  written: number;
  value: unknown;
}

let database: Promise<IDBDatabase> | undefined;

function outcome<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Sandboxed frames and full disks refuse. All is still on the page then. */
async function transact<T>(work: (entries: IDBObjectStore) => T): Promise<Awaited<T> | undefined> {
  try {
    if (!database) {
      const opening = indexedDB.open("xaiws-chats");
      opening.onupgradeneeded = () => opening.result.createObjectStore("kept", { keyPath: "key" });
      database = outcome(opening);
    }
    return await work((await database).transaction("kept", "readwrite").objectStore("kept"));
  } catch {
    return undefined;
  }
}

export class Kept<Parts> {
  #context: Host["context"];
  #chat: string;
  #path: string;

  /** A front end that does not say which notebook this is gets nothing kept. */
  constructor(context: Host["context"], chat: string) {
    this.#context = context;
    this.#chat = chat;
    this.#path = context?.path ?? "";
    context?.pathChanged?.connect((_, path) => this.#move(path));
  }

  async read(): Promise<Partial<Parts>> {
    const found = await transact(async (entries) => {
      const all: Entry[] = await outcome(entries.getAll());
      for (const { key, written } of all) if (Date.now() - written > KEPT_MS) entries.delete(key);
      return all.filter(({ key }) => key[0] === this.#path && key[1] === this.#chat);
    });
    const isOurs = ({ marks }: Entry) => this.#marks().some((mark) => marks.includes(mark));
    // A notebook that was never saved is known by its session alone.
    if (found && !found.every(isOurs)) await this.#context?.sessionContext.ready;
    const parts = found?.filter(isOurs).map(({ key, value }) => [key[2], value]);
    return Object.fromEntries(parts ?? []);
  }

  /** Keep one part, or with an empty value delete it. */
  write<Part extends keyof Parts & string>(part: Part, value?: Parts[Part]): void {
    if (!this.#path) return;
    const key: Entry["key"] = [this.#path, this.#chat, part];
    const entry: Entry = { key, marks: this.#marks().slice(0, 50), written: Date.now(), value };
    const isEmpty = !value || (Array.isArray(value) && !value.length);
    void transact((entries) => (isEmpty ? entries.delete(key) : entries.put(entry)));
  }

  #marks(): string[] {
    const session = this.#context?.sessionContext.session?.id;
    const cells = this.#context?.model.sharedModel.cells ?? [];
    return [...(session ? [session] : []), ...cells.map(({ id }) => id)];
  }

  #move(path: string): void {
    const old = this.#path;
    this.#path = path;
    void transact(async (entries) => {
      for (const entry of (await outcome(entries.getAll())) as Entry[]) {
        if (entry.key[0] !== old || entry.key[1] !== this.#chat) continue;
        entries.delete(entry.key);
        entries.put({ ...entry, key: [path, this.#chat, entry.key[2]] });
      }
    });
  }
}
