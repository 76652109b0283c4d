import { createRequire } from 'node:module';
import { join } from 'node:path';

/* eslint-disable @typescript-eslint/no-explicit-any -- each caller knows the signature of its method */
type Method = (this: any, ...args: any[]) => unknown;

/** One of Nest's methods, and how many parameters it has in every version that we know. */
export interface PatchTarget {
  readonly owner: any;
  readonly label: `${string}.${string}`;
  readonly parameters: number;
}

/**
 * Wraps a method of Nest's where Nest has no hook. Once a process, also if both builds of this package are loaded, so a
 * wrapper on a prototype must hold no app's state. Throws if the method is not what it was.
 */
export function patch({ owner, label, parameters }: PatchTarget, wrap: (original: Method) => Method): void {
  const key = label.split('.')[1];
  const mark = Symbol.for(`nestjs-sentinel.patched.${key}`);
  if (owner !== undefined && Object.hasOwn(owner, mark)) return;
  if (typeof owner?.[key] !== 'function') throw incompatibility(`it has no ${label}`);
  // A tracer's wrapper, such as OpenTelemetry's, declares no parameters.
  if (owner[key].length > 0 && owner[key].length < parameters) throw incompatibility(`its ${label} has changed`);
  Object.defineProperty(owner, mark, { value: true });
  owner[key] = wrap(owner[key]);
}

export function incompatibility(reason: string): Error {
  return new Error(
    `nestjs-sentinel cannot protect this app on Nest ${nestVersion()}: ${reason}. ` +
      'Install a version of Nest that it lists as a peer, or upgrade nestjs-sentinel.',
  );
}

function nestVersion(): string {
  try {
    const load = createRequire(`${process.cwd()}/package.json`);
    // By its path, because some versions do not export it.
    return load(join(load.resolve('@nestjs/core'), '../package.json')).version;
  } catch {
    // A bundled app has no packages to ask.
    return 'of an unknown version';
  }
}
