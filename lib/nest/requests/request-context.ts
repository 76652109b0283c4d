import { AsyncLocalStorage } from 'node:async_hooks';
import type { Engine } from '../../core/engine.js';
import type { CallContext } from '../../kernel/context.js';
import type { Needs } from '../../policies/kind.js';
import { needsOf, requestPathsOf } from '../../rules/needs.js';
import type { ValidHttpOptions } from './http-options.js';
import { OWN_VALUE } from './request-reader.js';
import { keyNamesOf } from './stages.js';

/** The context of a request grows as it passes the stages. */
interface Store {
  context: CallContext;
  readonly request: object;
}

/** Carries a request's context to the services that it calls. That slows every promise, so only while it must. */
export class RequestContext {
  /** The names of the keys that services' rules read, and those of them that are declared to precede the guards. */
  keys: readonly string[] = [];
  earlyKeys: readonly string[] = [];
  needsEntrance = false;
  /** The resources that are handed their context directly. */
  private staged: ReadonlySet<string> = new Set();
  private readonly storage = new AsyncLocalStorage<Store>();
  private readonly source = { getStore: (): CallContext | undefined => this.storage.getStore()?.context };
  private version = -1;
  private rulesNeedIt = false;

  constructor(
    private readonly engine: Engine,
    private readonly options: ValidHttpOptions,
  ) {}

  setStaged(names: ReadonlySet<string>): void {
    this.staged = names;
    this.version = -1;
  }

  isNeeded(): boolean {
    const { engine } = this;
    if (this.version !== engine.registry.version) this.readRules();
    const isNeeded =
      engine.mode !== 'off' && (this.rulesNeedIt || (engine.hasInboundCalls && engine.inbound.policies.length > 0));
    if (isNeeded) engine.contextSource = this.source;
    else if (engine.contextSource !== undefined) this.stop();
    return isNeeded;
  }

  run<T>(request: object, context: CallContext, body: () => T): T {
    return this.storage.run({ context, request }, body);
  }

  /** For the guards and for what reads a streamed response, which nothing can wrap. */
  update(request: object, context: CallContext): void {
    const store = this.engine.contextSource && this.storage.getStore();
    if (store?.request === request) store.context = context;
  }

  stop(): void {
    this.engine.contextSource = undefined;
    this.storage.disable();
  }

  private readRules(): void {
    const { registry } = this.engine;
    this.version = registry.version;
    const all = registry.effective();
    const onServices = all.filter(({ rule }) => rule.regex || !this.staged.has(rule.resource!));
    this.rulesNeedIt = onServices.some((rule) => needsContext(needsOf(rule)));
    this.needsEntrance = all.some((rule) => needsOf(rule).entrance);
    this.keys = keyNamesOf(onServices).filter((name) => !name.startsWith(OWN_VALUE));
    this.earlyKeys = this.keys.filter((name) => this.options.keys[name]?.stage === 'beforeGuards');
  }
}

function needsContext(needs: Needs): boolean {
  return needs.origin || needs.entrance || requestPathsOf(needs).some(([root]) => root !== 'values');
}
