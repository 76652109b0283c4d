import type { RuleData } from '../contract.js';

const KIND_TITLES: Record<string, string> = {
  flow: 'Rate limit',
  paramFlow: 'Limit per key',
  degrade: 'Breaker',
  bulkhead: 'Bulkhead',
  system: 'System',
  authority: 'Authority',
  timeout: 'Timeout',
  retry: 'Retry',
  route: 'Route',
};

const SYSTEM_LIMITS: Record<string, (limit: number) => string> = {
  adaptive: () => 'sheds what the event loop has no room for',
  qps: (limit) => `${amount(limit)} per second`,
  maxThread: (limit) => `${amount(limit)} at once`,
  avgRt: (limit) => `mean latency ${duration(limit)}`,
  highestSystemLoad: (limit) => `load ${limit}`,
  highestCpuUsage: (limit) => `CPU ${percent(limit)}`,
  maxEventLoopDelayMs: (limit) => `loop delay ${duration(limit)}`,
};

const WHOLE = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const SMALL = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });

export function titleOf(kind: string): string {
  return KIND_TITLES[kind] ?? kind;
}

/** The kinds with a title come first, in the order above. */
export function inMenuOrder(kinds: string[]): string[] {
  return [...new Set([...Object.keys(KIND_TITLES), ...kinds])];
}

export function amount(value: number): string {
  return (value < 10 ? SMALL : WHOLE).format(value);
}

export function percent(share: number): string {
  return `${amount(share * 100)}%`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${ms < 0.01 ? 0 : amount(ms)} ms`;
  if (ms < 120_000) return `${amount(ms / 1000)} s`;
  return ms < 7_200_000 ? `${amount(ms / 60_000)} min` : `${amount(ms / 3_600_000)} h`;
}

export function resourceName(name: string | undefined): string {
  return name === '*' ? '* (every route)' : name || 'All inbound calls';
}

export function observedOf(kind: string, rule: RuleData, observed: number | undefined): string {
  if (observed === undefined) return '–';
  // The key's calls have left the window, and a low number would not explain the refusal.
  if (rule.blockForSec && observed < (rule.count as number)) return 'locked out';
  return kind === 'degrade' && rule.grade !== 'error-count' ? percent(observed) : amount(observed);
}

/** A rule's limit in a few words. */
export function limitOf(kind: string, rule: RuleData): string {
  const number = (field: string): number => rule[field] as number;
  const rate = (intervalMs: number): string => {
    const per = intervalMs === 1000 ? 'per second' : `per ${duration(intervalMs)}`;
    return `${number('count').toLocaleString('en')} ${rule.grade === 'concurrency' ? 'at once' : per}`;
  };
  switch (kind) {
    case 'flow':
      return rate(number('statIntervalMs'));
    case 'paramFlow':
      return keyedLimitOf(rule, rate(number('durationInSec') * 1000));
    case 'degrade':
      if (rule.grade === 'error-count') return `opens over ${amount(number('count'))} errors`;
      if (rule.grade === 'error-ratio') return `opens over ${percent(number('count'))} errors`;
      return `opens at ${percent(number('slowRatioThreshold'))} slower than ${duration(number('count'))}`;
    case 'bulkhead':
      return `${rule.maxConcurrent} at once${rule.type === 'queue' ? `, ${rule.maxQueued ?? 100} waiting` : ''}`;
    case 'system':
      return Object.entries(SYSTEM_LIMITS)
        .flatMap(([field, say]) => ((rule[field] ?? false) === false ? [] : say(number(field))))
        .join(', ');
    case 'authority':
      return `${rule.strategy === 'allow' ? 'only' : 'all but'} ${rule.limitApp}`;
    case 'timeout':
      return duration(number('timeoutMs'));
    case 'retry':
      return `${rule.maxAttempts} attempts`;
    case 'route':
      return (rule.targets as { name: string }[]).map(({ name }) => name).join(', ');
    default:
      return Object.entries(rule)
        .flatMap(([field, value]) => (typeof value === 'number' ? `${field} ${value}` : []))
        .join(', ');
  }
}

/** What else tells a rule from its neighbours. */
export function tagsOf(rule: RuleData): string[] {
  const exceptions = (rule.paramFlowItemList as unknown[] | undefined)?.length;
  const tags = [
    rule.id && `#${rule.id}`,
    rule.regex && 'pattern',
    rule.clusterMode && 'whole fleet',
    rule.controlBehavior !== 'sliding-window' && rule.controlBehavior,
    rule.controlBehavior && rule.limitApp && rule.limitApp !== 'default' && `from ${rule.limitApp}`,
    rule.refResource && `${rule.strategy} ${rule.refResource}`,
    rule.when && conditionOf(rule.when as RuleData),
    rule.blockForSec && `locks for ${duration((rule.blockForSec as number) * 1000)}`,
    exceptions && `${exceptions} ${exceptions === 1 ? 'exception' : 'exceptions'}`,
  ];
  return tags.filter(Boolean) as string[];
}

function conditionOf(when: RuleData): string {
  const { length } = (when.in ?? when.notIn) as unknown[];
  return `if ${keyOf(when)} is ${when.in ? '' : 'not '}among ${length} listed`;
}

/** @param plain The limit as it reads if its numbers are the rule's own. */
function keyedLimitOf(rule: RuleData, plain: string): string {
  const [count, ...interval] = plain.split(' ');
  const from = (field: string): string | undefined => (rule[field] ? keyOf(rule[field] as RuleData) : undefined);
  const per = rule.intervalFrom ? `per ${from('intervalFrom')}` : interval.join(' ');
  const when = rule.resets ? `${rule.resets} (${rule.timeZone ?? 'UTC'})` : per;
  const whose = rule.total ? 'in total' : `for each ${keyOf(rule)}`;
  return `${from('countFrom') ?? count} ${when} ${whose}${rule.group ? `, shared by ${rule.group}` : ''}`;
}

function keyOf({ paramPath, paramIdx }: RuleData): string {
  return (paramPath as string | undefined) ?? `argument ${paramIdx}`;
}
