import * as z from 'zod/mini';
import { engineOf } from '../core/engine.js';
import type { Sentinel } from '../core/sentinel.js';
import { ApiError } from './api-error.js';
import { breakerChange, Commands, resourceName } from './commands.js';
import type { Outcome, Overview, ResourceList, ResourceRow, SortField } from './contract.js';
import { Catalogue } from './rules/catalogue.js';
import { RuleEditor } from './rules/editor.js';
import { formsOfRules } from './rules/forms.js';
import { storeOf } from './rules/store.js';
import { FleetView } from './watch/fleet-view.js';
import { BREAKER_RANK } from './watch/merge.js';
import type { Monitor } from './watch/monitor.js';

export interface ApiCall {
  /** The caller's address, for the log. */
  who: string;
  /** What stands for `:ref` in the path. */
  ref: string;
  /** The query of a GET, and otherwise the body. */
  input: unknown;
}

/** By method and path. */
export type Api = Map<string, (call: ApiCall) => object | Promise<object>>;

const SORT_FIELDS = ['name', 'passed', 'blocked', 'failed', 'latencyMs', 'active', 'queued', 'breaker'] as const;

const scope = { instance: z.optional(z.string()), resource: z.optional(z.string()) };
const whole = z.pipe(z.coerce.number(), z.int());
const page = {
  search: z._default(z.string(), ''),
  offset: z._default(whole.check(z.gte(0)), 0),
  limit: z._default(whole.check(z.gte(1), z.lte(10_000)), 1000),
};
const rule = z.record(z.string(), z.unknown());

const overviewQuery = z.strictObject(scope);
const resourceQuery = z.strictObject({
  ...scope,
  ...page,
  sort: z._default(z.enum(SORT_FIELDS), 'blocked'),
  order: z._default(z.enum(['asc', 'desc']), 'desc'),
});
const ruleQuery = z.strictObject({ resource: scope.resource, ...page });
const newRule = z.strictObject({ kind: z.string(), rule });
const changedRule = z.strictObject({ rule });
const keyToUnlock = z.strictObject({ resource: resourceName, key: z.string() });

function parse<T>(schema: z.ZodMiniType<T>, input: unknown): T {
  const result = schema.safeParse(input, { error: z.locales.en().localeError });
  if (result.success) return result.data;
  const [{ path, message }] = result.error.issues;
  throw new ApiError(400, `${path.join('.') || 'The request'}: ${message}.`);
}

function listResources(rows: ResourceRow[], query: z.output<typeof resourceQuery>): ResourceList {
  const { search, resource, sort, order, offset, limit } = query;
  const wanted = search.toLowerCase();
  const found = rows.filter(({ name }) => name === (resource ?? name) && name.toLowerCase().includes(wanted));
  const compare = (a: ResourceRow, b: ResourceRow, field: SortField): number => {
    if (field === 'name') return a.name < b.name ? -1 : 1;
    return field === 'breaker' ? BREAKER_RANK[a.breaker] - BREAKER_RANK[b.breaker] : a[field] - b[field];
  };
  // Ties go by the totals, which change slowly, so that rows keep their places.
  const byTotals = ({ totals: a }: ResourceRow, { totals: b }: ResourceRow): number =>
    b.blocked - a.blocked || b.passed - a.passed;
  const sign = order === 'asc' ? 1 : -1;
  found.sort((a, b) => sign * compare(a, b, sort) || byTotals(a, b) || compare(a, b, 'name'));
  return { resources: found.slice(offset, offset + limit), total: found.length };
}

export function createApi(sentinel: Sentinel, monitor: Monitor, readOnly: boolean): Api {
  const engine = engineOf(sentinel);
  const view = new FleetView(engine, monitor);
  const store = storeOf(engine);
  const catalogue = new Catalogue(engine.registry, store.owner);
  const commands = new Commands(sentinel, monitor, catalogue);
  const editor = new RuleEditor(engine, store, catalogue, commands);
  const changes =
    (change: (call: ApiCall) => Promise<string>) =>
    async (call: ApiCall): Promise<Outcome> => {
      if (readOnly) throw new ApiError(403, 'This dashboard is read-only.');
      return { message: await change(call) };
    };

  return new Map(
    Object.entries({
      async 'GET overview'({ input }: ApiCall): Promise<Overview> {
        const { instance, resource } = parse(overviewQuery, input);
        const figures = await view.figures(instance, resource);
        const source = engine.registry.writable?.owner.name;
        return { self: monitor.id, store: sentinel.cluster?.status.store, source, readOnly, ...figures };
      },
      async 'GET resources'({ input }: ApiCall): Promise<ResourceList> {
        const query = parse(resourceQuery, input);
        return listResources(await view.resources(query.instance), query);
      },
      'GET rules': ({ input }: ApiCall) => catalogue.list(parse(ruleQuery, input)),
      'GET forms': formsOfRules,
      'POST rules': changes(({ who, input }) => {
        const { kind, rule } = parse(newRule, input);
        return editor.add(who, kind, rule);
      }),
      'PUT rules/:ref': changes(({ who, ref, input }) => editor.change(who, ref, parse(changedRule, input).rule)),
      'DELETE rules/:ref': changes(({ who, ref }) => editor.remove(who, ref)),
      'POST rules/:ref/restore': changes(({ who, ref }) => editor.restore(who, ref)),
      'POST breaker': changes(async ({ who, input }) => {
        const change = parse(breakerChange, input);
        const done = change.state === 'released' ? 'Released.' : `Forced ${change.state}.`;
        return `${done} ${await commands.run(who, { type: 'breaker', ...change })}`;
      }),
      'POST unlock': changes(async ({ who, input }) => {
        const { resource, key } = parse(keyToUnlock, input);
        const masks = monitor.keys.masksOf(resource, key);
        return `Unlocked. ${await commands.run(who, { type: 'unlock', resource, masks })}`;
      }),
    }),
  );
}
