import { AsyncLocalStorage } from 'node:async_hooks';
import type { Engine } from '../../core/engine.js';
import type { CallContext } from '../../kernel/context.js';
import type { Needs } from '../../policies/kind.js';
import { needsOf, requestPathsOf } from '../../rules/needs.js';

/** The context of a request grows as it passes the stages. */
interface Store {
  context: CallContext;
  readonly request: object;
}

/** Carries a request's context to the services that it calls. That slows every promise, so only while it must. */
export class Ambient {
  /** The resources that are handed their context directly. */
  staged: ReadonlySet<string> = new Set();
  private readonly storage = new AsyncLocalStorage<Store>();
  private readonly source = { getStore: (): CallContext | undefined => this.storage.getStore()?.context };
  private version = -1;
  private rulesNeedIt = false;

  constructor(private readonly engine: Engine) {}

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
    this.rulesNeedIt = registry
      .effective()
      .some((it) => needsContext(needsOf(it)) && (it.rule.regex || !this.staged.has(it.rule.resource!)));
  }
}

function needsContext(needs: Needs): boolean {
  return needs.origin || needs.entrance || requestPathsOf(needs).length > 0;
}
