import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export const HOST = '127.0.0.1';

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, HOST);
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A redis-server of one's own, on loopback, that saves nothing. The tests use it too. */
export class RedisServer {
  private child: ChildProcess | undefined;
  private folder = '';

  constructor(
    readonly port: number,
    private readonly args: string[] = [],
    private readonly config = 'save ""',
  ) {}

  static async start(args: string[] = [], config?: string): Promise<RedisServer> {
    return new RedisServer(await freePort(), args, config).start();
  }

  get socketPath(): string {
    return join(this.folder, 'socket');
  }

  /** Also starts it again, empty. */
  async start(): Promise<this> {
    this.folder = mkdtempSync(join(tmpdir(), 'redis-'));
    const configPath = join(this.folder, 'redis.conf');
    writeFileSync(configPath, `dir ${this.folder}\nunixsocket ${this.socketPath}\n${this.config}\n`);
    const args = [configPath, '--bind', HOST, '--port', `${this.port}`, ...this.args];
    const child = (this.child = spawn('redis-server', args, { stdio: ['ignore', 'pipe', 'inherit'] }));
    let log = '';
    await new Promise<void>((resolve, reject) => {
      child.stdout!.on('data', (chunk) => /Ready to accept|Sentinel ID/.test((log += chunk)) && resolve());
      child.once('error', reject).once('close', () => reject(new Error(`redis-server ended:\n${log}`)));
    });
    return this;
  }

  freeze(): void {
    this.child!.kill('SIGSTOP');
  }

  thaw(): void {
    this.child!.kill('SIGCONT');
  }

  async stop(): Promise<void> {
    const { child } = this;
    this.child = undefined;
    if (child?.kill('SIGKILL')) await once(child, 'close');
    rmSync(this.folder, { recursive: true, force: true });
  }
}
