import type { Fleet, FleetListener } from './fleet.js';
import type { Message, StoredText } from './store.js';

/** A small text in the store that every instance follows. */
export class SharedText implements FleetListener {
  readonly stop: () => void;
  /** Counts this instance's own changes, which are newer than any reading that was under way. */
  private changes = 0;

  constructor(
    private readonly fleet: Fleet,
    private readonly resource: string,
    private readonly name: string,
    /** `isNews` is false for a reading that no message has asked for. */
    private readonly onRead: (text: string | undefined, isNews: boolean) => void,
  ) {
    this.stop = fleet.listen(resource, this);
    if (fleet.status.store !== 'connecting') this.onStoreUp();
  }

  /** If the store is out of reach, the change stays this instance's own. */
  set(stored: StoredText | undefined): void {
    const { fleet, resource, name } = this;
    if (fleet.isDownFor(resource)) return;
    this.changes++;
    const written = stored ? fleet.session.write(resource, name, stored) : fleet.session.erase(resource, name);
    written.then(() => fleet.session.publish({ type: 'changed', resource, key: name, from: fleet.id })).catch(() => {});
  }

  onMessage(message: Message): void {
    if (message.type === 'changed' && message.key === this.name && message.from !== this.fleet.id) this.read(true);
  }

  onStoreUp(): void {
    this.read(false);
  }

  private read(isNews: boolean): void {
    const { fleet, resource, changes } = this;
    if (fleet.isDownFor(resource)) return;
    const reading = fleet.session.read(resource, this.name);
    fleet.track(reading.then((text) => void (changes === this.changes && this.onRead(text, isNews))));
  }
}
