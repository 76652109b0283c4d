import { checkOptions, numberFrom, oneOf, type OptionSpec, TEXT } from '../../kernel/util/options.js';
import { quote } from '../../kernel/util/text.js';
import { KINDS, type RuleDocument } from '../kinds.js';

/** What every source takes. */
export interface SourceOptions {
  /** Shown in logs and in `rules.effective()`, so it must hold no secret. Default: its path, URL or key. */
  name?: string;
  /** The kind of the rules, if the document is a bare list as Sentinel saves them. */
  kind?: keyof RuleDocument;
  /** Default: `'yaml'` for a path that ends in .yaml or .yml, and otherwise `'json'`. */
  format?: 'json' | 'yaml';
  /** The pause between reads, in ms. Default 1000 for a file, and otherwise 5000. */
  intervalMs?: number;
  /** The longest that one read may take, in ms. Default 5000. */
  timeoutMs?: number;
}

/** Somewhere that a rule document is kept. It only fetches: the engine parses, validates, loads and reports. */
export interface RuleSource extends Readonly<SourceOptions> {
  readonly name: string;
  /** Whether a read can catch a write halfway. If so, a change counts once two reads in a row agree. */
  readonly mayBePartial?: boolean;
  /** The whole document, as text or UTF-8. The message of a rejection is logged. */
  read(signal: AbortSignal): Promise<Uint8Array | string>;
  /** Calls `changed` to have the document read ahead of the interval, until `signal` aborts. */
  watch?(changed: () => void, signal: AbortSignal): void | Promise<void>;
  /** Only a source that can be written to has one. */
  readonly editor?: SourceEditor;
}

/** A source's document, as its editor reads it. */
export interface VersionedDocument {
  /** Undefined if there is no document yet. */
  text: string | undefined;
  /** What `write` must be given. */
  version: string;
}

/** Changes a source's document in such a way that two editors cannot overwrite each other. */
export interface SourceEditor {
  /** The document as it is stored now. */
  read(): Promise<VersionedDocument>;
  /**
   * Replaces the document that had `version`, and gives the new version. Rejects with a `RuleValidationError` if the
   * text is bad, and with a `VersionConflictError` if the document has changed since.
   */
  write(text: string, version: string): Promise<string>;
}

/** Someone else changed the document first, so nothing was written. */
export class VersionConflictError extends Error {
  override readonly name = 'VersionConflictError';

  constructor(source: string) {
    super(`The rules of ${quote(source)} have changed since they were read. Read them again, and repeat the edit.`);
  }
}

export const DEFAULT_TIMEOUT_MS = 5000;
export const SOURCE_OPTIONS: OptionSpec<SourceOptions> = {
  name: TEXT,
  kind: oneOf(...KINDS.keys()),
  format: oneOf('json', 'yaml'),
  intervalMs: numberFrom(1),
  timeoutMs: numberFrom(1),
};

export function formatOf(path: string): 'json' | 'yaml' {
  return /\.ya?ml$/i.test(path) ? 'yaml' : 'json';
}

export function checkSource(source: RuleSource, index: number): void {
  // The value is not shown: it may be a URL with a password.
  if (typeof source?.read !== 'function' || typeof source.name !== 'string') {
    throw new TypeError(`sources[${index}] must have a name and a read method. Make it with fileSource or httpSource.`);
  }
  const { kind, format, intervalMs, timeoutMs } = source;
  checkOptions(`The source ${quote(source.name)}`, { kind, format, intervalMs, timeoutMs }, SOURCE_OPTIONS);
}
