import { crossCheck, described, group, label, mapped, number, optional, scalar } from '../common/fields.js';

type Parse = (text: string) => string | undefined;

const whole: Parse = (text) => (/^[-+]?\d+$/.test(text) ? String(BigInt(text)) : undefined);
const real: Parse = (text) => (text.trim() !== '' && Number.isFinite(Number(text)) ? String(Number(text)) : undefined);
const boolean: Parse = (text) => (/^(true|false)$/i.test(text) ? text.toLowerCase() : undefined);
const char: Parse = (text) => text[0];

const JAVA_TYPES = new Map<string, Parse>(
  Object.entries({
    int: whole,
    integer: whole,
    long: whole,
    short: whole,
    byte: whole,
    double: real,
    float: real,
    boolean,
    char,
  }),
);

interface Item {
  object: string;
  classType?: string;
}

/** The key that an item is the exception for. Undefined if its value is not of its type. */
export function keyOfItem({ object, classType = '' }: Item): string | undefined {
  const parse = JAVA_TYPES.get(classType.replace(/^java\.lang\./, '').toLowerCase());
  return parse === undefined ? object : parse(object);
}

export const itemSchema = group({
  object: described(mapped(scalar, String), 'The value.'),
  classType: optional(label, "The value's Java type, such as 'int'."),
  count: described(number({ min: 0, whole: true }), "The value's own limit."),
}).check(
  crossCheck((item, complain) => {
    if (keyOfItem(item) === undefined) complain('object', `that is no ${item.classType}. Change it, or its classType`);
  }),
);
