import { isObservable, tap } from 'rxjs';
import type { Follower, Handle, Intercept } from '../compat/enhancers.js';
import { isSentinelError } from '../transports/public-error.js';
import type { Receipt } from '../transports/transport.js';
import type { RequestScope } from './request-scope.js';

/** A request that is answered with a refusal or a timeout must be acknowledged, or it would stay in the prefetch. */
export class SettledRequest implements Follower {
  constructor(
    private readonly scope: RequestScope,
    private readonly receipt: Receipt,
  ) {}

  beforeGuards(): Promise<true> {
    return this.watch(() => this.scope.beforeGuards());
  }

  afterGuards(isAllowed: boolean): Promise<true> {
    return this.watch(() => this.scope.afterGuards(isAllowed));
  }

  async run(handle: Handle, intercept: Intercept | undefined): Promise<unknown> {
    const result = await this.watch(() => this.scope.run(handle, intercept));
    return isObservable(result) ? result.pipe(tap({ error: (error) => this.settleAfter(error) })) : result;
  }

  private async watch<T>(step: () => T | Promise<T>): Promise<T> {
    try {
      return await step();
    } catch (error) {
      this.settleAfter(error);
      throw error;
    }
  }

  private settleAfter(error: unknown): void {
    // Later, so that a filter of the app's can settle it first.
    if (isSentinelError(error)) setImmediate(() => this.receipt.settle('handled'));
  }
}
