import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { copyName, type FiledRecord, recordsFolder } from '../../engines/shared/call-record.js';
import { WasmModule } from '../../read/wasm/module.js';
import type { FileSearch } from '../../system/file-resolver.js';
import { Guest } from './guest.js';

/** The module that a session was started on, which is known before any engine has compiled it. */
export interface Subject {
  module: WasmModule;
  search?: FileSearch;
}

/** A session's modules, and the records that its engines have filed of them. */
export class Guests {
  private readonly folder: string;
  private readonly filed = new Map<string, { time: number; record: FiledRecord }>();
  private readonly byCopy = new Map<string, Guest>();
  private cachedSubject?: Guest;

  constructor(
    scratch: string,
    private readonly given?: Subject,
  ) {
    this.folder = recordsFolder(scratch);
  }

  /** The latest first, since an earlier run may have had other code at the same addresses. */
  get records(): FiledRecord[] {
    for (const name of existsSync(this.folder) ? readdirSync(this.folder) : []) {
      const path = join(this.folder, name);
      const time = name.endsWith('.json') && statSync(path).mtimeMs;
      if (time && time !== this.filed.get(name)?.time)
        this.filed.set(name, { time, record: JSON.parse(readFileSync(path, 'utf8')) });
    }
    return [...this.filed.values()].sort((a, b) => b.time - a.time).map(({ record }) => record);
  }

  get subject(): Guest | undefined {
    if (this.given && !this.cachedSubject) {
      this.cachedSubject = new Guest(this.given.module, this.given.search);
      this.byCopy.set(copyName(this.given.module.bytes), this.cachedSubject);
    }
    return this.cachedSubject;
  }

  get all(): Guest[] {
    return [...new Set([this.subject ?? [], this.records.map((record) => this.of(record))].flat())];
  }

  of({ copy, search }: FiledRecord): Guest {
    void this.subject;
    const guest = this.byCopy.get(copy) ?? new Guest(new WasmModule(readFileSync(join(this.folder, copy))), search);
    this.byCopy.set(copy, guest);
    return guest;
  }
}
