import { hash } from 'node:crypto';
import { inspect } from 'node:util';
import { isRecord } from '../kernel/util/options.js';
import { MAX_DEPTH } from './normalize.js';

const MOST_SHOWN = 3;
const MASK = /^.{0,3}….{0,3}#[0-9a-f]{10}$/s;
/** The fields of a rule that list keys. */
const KEY_LISTS = ['paramFlowItemList', 'in', 'notIn'];

/** A key may be a secret. This shows at most a third of it, and a digest that is the same on every instance. */
export function maskKey(key: string): string {
  const shown = Math.min(MOST_SHOWN, Math.floor(key.length / 6));
  return `${key.slice(0, shown)}…${key.slice(key.length - shown)}#${hash('sha256', key).slice(0, 10)}`;
}

/** For text of unknown meaning, such as what a parser quotes. Masks each word that looks like a key. */
export function maskSecrets(text: string): string {
  return text.replace(/[^\s"'*!]{8,}/g, (word) => (/[\d_]/.test(word) || word.length > 24 ? maskKey(word) : word));
}

export function isInKeyList(path: readonly PropertyKey[]): boolean {
  return path.some((step) => KEY_LISTS.includes(step as string));
}

export function isMask(text: string): boolean {
  return MASK.test(text);
}

/** A copy of a rule, valid or not, with each key that it lists replaced. */
export function mapKeys(value: unknown, replace: (key: unknown) => unknown, isListed = false, depth = 0): unknown {
  if (depth > MAX_DEPTH) return value;
  if (Array.isArray(value)) return value.map((item) => mapKeys(item, replace, isListed, depth + 1));
  if (!isRecord(value)) return isListed && value !== undefined ? replace(value) : value;
  const holdsKeys = (field: string): boolean => (isListed ? field === 'object' : KEY_LISTS.includes(field));
  const fields = Object.entries(value).map(([field, item]) => {
    const mayHold = holdsKeys(field) || field === 'when' || field === 'routes';
    return [field, mayHold ? mapKeys(item, replace, holdsKeys(field), depth + 1) : item];
  });
  return Object.fromEntries(fields);
}

export function maskRule<Rule>(rule: Rule): Rule {
  return mapKeys(rule, (key) => maskKey(String(key))) as Rule;
}

/** Makes a valid rule's keys print masked, wherever it or an error or event that carries it is logged. */
export function maskWhenPrinted(value: unknown): void {
  if (typeof value !== 'object' || value === null) return;
  for (const [field, item] of Object.entries(value)) {
    if (!KEY_LISTS.includes(field)) maskWhenPrinted(item);
    else if (item?.length > 0) Object.defineProperty(item, inspect.custom, { value: () => maskRule({ in: item }).in });
  }
}
