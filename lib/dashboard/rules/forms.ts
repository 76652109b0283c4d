import * as z from 'zod/mini';
import { descriptionOf, WITHOUT_EFFECT } from '../../policies/common/fields.js';
import { KINDS } from '../../rules/kinds.js';
import type { Field, Forms } from '../contract.js';

type Schema = z.core.JSONSchema.JSONSchema;

const TYPES: Record<string, Field['type']> = { boolean: 'flag', string: 'text', number: 'number', integer: 'number' };

/** Each kind's fields, read from the schema that checks them. */
export function formsOfRules(): Forms {
  const forms = Array.from(KINDS.values(), ({ name, schema }) => {
    const { shape } = (schema instanceof z.ZodMiniPipe ? schema.def.in : schema) as z.ZodMiniObject;
    const fields = Object.entries(shape).map(([field, type]) => fieldOf(field, type as z.ZodMiniType));
    return [name, fields.filter(({ description }) => description !== WITHOUT_EFFECT)];
  });
  return Object.fromEntries(forms);
}

function fieldOf(name: string, type: z.ZodMiniType): Field {
  const json = z.toJSONSchema(type, { io: 'input' }) as Schema;
  // Codes and numerals are other spellings of the names.
  const choices = (json.enum ?? []).filter(
    (value): value is string => typeof value === 'string' && !/^\d+$/.test(value),
  );
  const { success, data } = type.safeParse(undefined);
  const description = descriptionOf(type);
  return {
    name,
    type: choices.length > 0 ? 'choice' : typeOf(json),
    choices,
    isRequired: !success,
    default: data,
    description,
  };
}

/** The first of a union's types is the one that the field is meant to have. */
function typeOf({ type, anyOf }: Schema): Field['type'] {
  if (anyOf !== undefined) return typeOf(anyOf[0] as Schema);
  return TYPES[[type].flat()[0]!] ?? 'json';
}
