import * as z from 'zod/mini';
import type { RuleKind } from '../../policies/kind.js';
import { KINDS } from '../kinds.js';
import { BOOKKEEPING } from '../normalize.js';

type Schema = z.core.JSONSchema.JSONSchema;
type Properties = NonNullable<Schema['properties']>;

const NULL: Schema = { type: 'null' };
const REFERENCE: Schema = { type: 'object', required: ['$ref'] };

/** The JSON Schema of a rule document, for editors. The build writes it to `rules.schema.json`. */
export function rulesJsonSchema(): Schema {
  const kinds = [...KINDS.values()];
  const listOf = ({ name }: RuleKind): Schema => ({ type: 'array', items: { $ref: `#/definitions/${name}` } });
  const lists = Object.fromEntries(kinds.map((kind) => [kind.name, { anyOf: [listOf(kind), NULL] }]));
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    title: 'nestjs-sentinel rules',
    anyOf: [
      { type: 'object', properties: { $schema: {}, _comment: {}, ...lists }, additionalProperties: NULL },
      ...kinds.map(listOf),
    ],
    definitions: Object.fromEntries(kinds.map((kind) => [kind.name, savedRule(kind)])),
  };
}

/** A rule in each form that `normalize` accepts: with bookkeeping, and flat, nested under `rule`, or both. */
function savedRule(kind: RuleKind): Schema {
  const { properties, required = [] } = z.toJSONSchema(kind.schema, {
    target: 'draft-7',
    io: 'input',
    override: ({ jsonSchema }) => allowNulls(jsonSchema as Schema),
  }) as Schema;
  const bookkeeping = Object.fromEntries(BOOKKEEPING.map((field) => [field, {}]));
  const holding = (fields: Properties): Schema => {
    return { type: 'object', properties: { ...bookkeeping, ...fields }, additionalProperties: NULL };
  };
  const nested = Object.keys(properties!).map((field) => {
    return [field, { anyOf: [{ $ref: `#/definitions/${kind.name}/properties/${field}` }, REFERENCE] }];
  });
  const flatOrNested = required.map((field): Schema => {
    const inRule: Schema = { required: ['rule'], properties: { rule: { type: 'object', required: [field] } } };
    return { anyOf: [{ required: [field] }, inRule] };
  });
  return {
    ...holding({ ...properties, rule: { anyOf: [holding(Object.fromEntries(nested)), NULL] } }),
    ...(required.length > 0 && { allOf: flatOrNested }),
  };
}

/** A field that is null is not there. */
function allowNulls(schema: Schema): void {
  const { properties, required = [] } = schema;
  if (properties === undefined) return;
  const nullable = Object.entries(properties).map(([field, value]) => {
    return [field, required.includes(field) ? value : { anyOf: [value, NULL] }];
  });
  Object.assign(schema, { properties: Object.fromEntries(nullable), additionalProperties: NULL });
}
