// A result in the cache may rest on files beside its module. So it is kept with what was asked for, and what was found.
import { type FileRequest, type ResolvedFile, type Resolver, requestFile } from '../read/resolver.js';
import { cacheKey, readCache, writeCache } from './cache.js';

type Question = Omit<FileRequest, 'matches'>;
type Answers = [question: Question, found: string | undefined][];

const digest = (file: ResolvedFile | undefined): string | undefined => file && cacheKey(file.path, file.bytes);

export class ConsultedFiles {
  private readonly found = new Map<string, ResolvedFile | undefined>();
  /** Once a file has been refused, asking again would not show whether the answer still holds. */
  private isRepeatable = true;

  constructor(private readonly source: Resolver) {}

  /** For all the work whose result is to be kept. */
  readonly resolve: Resolver = ({ matches, ...question }) => {
    const noting = (bytes: Uint8Array): boolean => {
      const isRight = matches?.(bytes) ?? true;
      this.isRepeatable &&= isRight;
      return isRight;
    };
    const file = requestFile(this.source, { ...question, matches: noting });
    this.found.set(JSON.stringify(question), file);
    return file;
  };

  /** Like `readCache`, but only while the files are as they were. */
  read<T>(key: string): T | undefined {
    const kept = readCache<{ answers: Answers; value: T }>(key);
    const holds = kept?.answers.every(([question, found]) => digest(requestFile(this.source, question)) === found);
    return holds ? kept?.value : undefined;
  }

  /** For a result that is checked in another way. */
  static readUnchecked<T>(key: string): T | undefined {
    return readCache<{ value: T }>(key)?.value;
  }

  write(key: string, value: unknown): void {
    if (!this.isRepeatable) return;
    const answers: Answers = [...this.found].map(([question, file]) => [JSON.parse(question), digest(file)]);
    writeCache(key, { answers, value });
  }
}
