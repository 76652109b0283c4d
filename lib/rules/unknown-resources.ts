import type { Resource } from '../kernel/runtime/resource.js';
import type { Runtime } from '../kernel/runtime/runtime.js';
import { didYouMean, quote } from '../kernel/util/text.js';
import { compilePattern } from '../policies/common/pattern.js';

const MAX_LINES_A_LOAD = 20;

/** Logs, once, each resource that a rule names and the app does not know. */
export class UnknownResources {
  private readonly reported = new WeakSet<Resource>();

  constructor(private readonly runtime: Runtime) {}

  report(names: readonly string[]): void {
    const { resources, logger } = this.runtime;
    const unknown = [...new Set(names)]
      .flatMap((name) => resources.find(name) ?? [])
      .filter((resource) => !resource.isKnown && !this.reported.has(resource));
    if (unknown.length === 0) return;
    for (const resource of unknown) this.reported.add(resource);
    const known = this.knownNames();
    for (const { name } of unknown.slice(0, MAX_LINES_A_LOAD)) {
      logger.warn(
        `A rule names the resource ${quote(name)}, which the app has neither declared nor called so far. ` +
          `It applies as soon as a call has that name.${didYouMean(name, known)}`,
      );
    }
    const rest = unknown.length - MAX_LINES_A_LOAD;
    if (rest > 0) logger.warn(`Rules name ${rest} more resources that the app has neither declared nor called.`);
  }

  reportPatterns(patterns: readonly string[]): void {
    if (patterns.length === 0) return;
    const known = this.knownNames();
    for (const source of patterns.slice(0, MAX_LINES_A_LOAD)) {
      const pattern = compilePattern(source);
      if (known.some((name) => pattern.test(name))) continue;
      this.runtime.warnOnce(
        `pattern ${source}`,
        `The pattern ${quote(source)} matches no resource that the app has declared or called so far. ` +
          'It must match a whole name, such as "GET /users/:id".',
      );
    }
  }

  private knownNames(): string[] {
    return [...this.runtime.resources.all()].filter(({ isKnown }) => isKnown).map(({ name }) => name);
  }
}
