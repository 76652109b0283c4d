import { hash } from 'node:crypto';
import type { Fleet } from '../../cluster/fleet.js';
import { SharedText } from '../../cluster/shared-text.js';
import type { Resource } from '../../kernel/runtime/resource.js';
import type { ForcedState } from './breaker.js';

const FORCED_LIFE_MS = 400 * 86_400_000;
/** An open breaker stays so until a probe closes it, which takes a call. */
const OPEN_LIFE_MS = 3_600_000;
const CLAIM_AGAIN_AFTER_MS = 1000;

/** What a breaker does at the fleet's word. */
export interface LinkedBreaker {
  adoptOpen(leftMs: number): void;
  adoptClosed(): void;
  adoptForced(state: ForcedState | undefined): void;
}

/** Keeps one breaker in step with its twins on the other instances. Each still judges its own calls. */
export class BreakerLink {
  /** Whether this instance may send the fleet's one probe. */
  hasClaim = false;
  private claimsAgainAt = -Infinity;
  private readonly name: string;
  private readonly openUntil: SharedText;
  private readonly forced: SharedText;

  constructor(
    private readonly fleet: Fleet,
    private readonly resource: Resource,
    readonly identity: string,
    breaker: LinkedBreaker,
  ) {
    this.name = `breaker:${hash('sha256', identity).slice(0, 10)}`;
    // A store that has come back empty says nothing by that.
    this.openUntil = new SharedText(fleet, resource.name, this.name, (text, isNews) => {
      if (text !== undefined) breaker.adoptOpen(Number(text) - Date.now());
      else if (isNews) breaker.adoptClosed();
    });
    this.forced = new SharedText(fleet, resource.name, 'forced', (text, isNews) => {
      if (text === 'open' || text === 'closed' || isNews) breaker.adoptForced(text as ForcedState | undefined);
    });
  }

  /** Without the store, each instance probes for itself. */
  get mayProbe(): boolean {
    return this.hasClaim || this.fleet.isDownFor(this.resource.name);
  }

  mayClaim(now: number): boolean {
    return now >= this.claimsAgainAt;
  }

  async claim(lifeMs: number): Promise<void> {
    this.claimsAgainAt = this.resource.clock.now() + CLAIM_AGAIN_AFTER_MS;
    const claim = { text: this.fleet.id, lifeMs, onlyIfAbsent: true };
    this.hasClaim = await this.fleet.session.write(this.resource.name, `${this.name}:probe`, claim).catch(() => true);
  }

  /** @param leftMs Until the next probe, or undefined if it has closed. */
  announce(leftMs: number | undefined, wasProbing: boolean): void {
    const { fleet, resource } = this;
    this.openUntil.set(
      leftMs === undefined ? undefined : { text: `${Date.now() + leftMs}`, lifeMs: leftMs + OPEN_LIFE_MS },
    );
    if (!wasProbing || fleet.isDownFor(resource.name)) return;
    // Later, so that the others have heard the outcome before any of them can claim the next probe.
    const erase = (): void => void fleet.session.erase(resource.name, `${this.name}:probe`).catch(() => {});
    setTimeout(erase, Math.min(leftMs ?? Infinity, CLAIM_AGAIN_AFTER_MS) / 2).unref();
  }

  announceForced(state: ForcedState | undefined): void {
    this.forced.set(state && { text: state, lifeMs: FORCED_LIFE_MS });
  }

  dispose(): void {
    this.openUntil.stop();
    this.forced.stop();
  }
}
