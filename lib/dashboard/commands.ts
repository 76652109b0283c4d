import * as z from 'zod/mini';
import { type Engine, engineOf } from '../core/engine.js';
import type { Sentinel } from '../core/sentinel.js';
import { messageOf, oneLine, quote } from '../kernel/util/text.js';
import { ApiError } from './api-error.js';
import { type Catalogue, describe } from './rules/catalogue.js';
import { PROTOCOL } from './watch/fleet-view.js';
import type { Monitor } from './watch/monitor.js';

export const resourceName = z.string().check(z.maxLength(1000), z.regex(/\S/));
export const breakerChange = z.strictObject({ resource: resourceName, state: z.enum(['open', 'closed', 'released']) });

const commandSchema = z.discriminatedUnion('type', [
  z.extend(breakerChange, { type: z.literal('breaker') }),
  z.object({ type: z.literal('unlock'), resource: resourceName, masks: z.array(z.string()) }),
  z.object({ type: z.literal('suspend'), ref: z.string(), is: z.boolean() }),
]);
const messageSchema = z.object({
  protocol: z.literal(PROTOCOL),
  from: z.string(),
  who: z.string(),
  command: commandSchema,
});

type Command = z.output<typeof commandSchema>;

/** Changes of running state. They are kept nowhere, and go to the instances that are running now. */
export class Commands {
  private readonly engine: Engine;

  constructor(
    private readonly sentinel: Sentinel,
    private readonly monitor: Monitor,
    private readonly catalogue: Catalogue,
  ) {
    this.engine = engineOf(sentinel);
    this.engine.fleet?.onCommand(async (heard) => {
      const { data } = messageSchema.safeParse(heard);
      if (data && data.from !== monitor.id) await this.carryOut(`${data.who} on ${data.from}`, data.command);
    });
  }

  log(who: string, deed: string): void {
    this.engine.logger.warn(oneLine(`Dashboard: ${who} ${deed}.`));
  }

  /** Gives a sentence on where the change holds. */
  async run(who: string, command: Command): Promise<string> {
    const { fleet } = this.engine;
    const obstacle = await this.carryOut(who, command);
    // Another instance may know the key.
    if (obstacle !== undefined && !(command.type === 'unlock' && fleet && !fleet.isDown))
      throw new ApiError(404, obstacle);
    const until = command.type === 'unlock' ? '' : ', until a restart';
    // Where edits stay on this instance, the others would lose a rule and not get the one that takes its place.
    const staysHere = command.type === 'suspend' && this.engine.registry.writable === undefined;
    if (fleet === undefined || staysHere) return `This holds for this instance only${until}.`;
    try {
      await fleet.broadcast({ protocol: PROTOCOL, from: this.monitor.id, who, command });
      return `This was sent to every running instance, and holds on each${obstacle ? ' that knows the key' : until}.`;
    } catch (error) {
      return `This holds for this instance only${until}: the others could not be told. ${messageOf(error)}`;
    }
  }

  /** Gives the reason why there was nothing to do, if so. */
  private async carryOut(who: string, command: Command): Promise<string | undefined> {
    if (command.type === 'suspend') {
      const listed = this.catalogue.find(command.ref);
      if (listed === undefined) return 'There is no such rule.';
      this.engine.registry.suspend(listed, command.is);
      return void this.log(
        who,
        `${command.is ? 'suspended' : 'restored'} ${describe(listed)} of ${quote(listed.owner.name)}`,
      );
    }
    const { resource } = command;
    if (command.type === 'unlock') {
      const unlock = (mask: string): Promise<boolean> => this.monitor.keys.unlock(resource, mask);
      const found = await Promise.all(command.masks.map(unlock)).catch((error) => {
        throw new ApiError(503, `The store has not confirmed that the key is unlocked. ${messageOf(error)}`);
      });
      if (!found.includes(true)) return `${quote(resource)} is counting nothing for this key.`;
      return void this.log(who, `unlocked the key ${quote(command.masks[found.indexOf(true)])} of ${quote(resource)}`);
    }
    const { degrade } = this.sentinel.rules;
    try {
      if (command.state === 'released') degrade.release(resource);
      else degrade.force(resource, command.state);
    } catch (error) {
      return messageOf(error);
    }
    const deed = command.state === 'released' ? 'released' : `forced ${command.state}`;
    return void this.log(who, `${deed} the breaker of ${quote(resource)}`);
  }
}
