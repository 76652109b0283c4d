// Brokers of one's own, on loopback, for the tests and the benchmark.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort, HOST } from './redis-server.js';

export interface BrokerServer {
  port: number;
  stop(): Promise<void>;
}

interface Launch {
  command: string[];
  env?: Record<string, string | number>;
  /** What its log says once it serves. A captured number is its port. */
  ready: RegExp;
}

async function launch(describe: (port: number, folder: string) => Launch | Promise<Launch>): Promise<BrokerServer> {
  const [port, folder] = [await freePort(), mkdtempSync(join(tmpdir(), 'broker-'))];
  const { command, env, ready } = await describe(port, folder);
  // A group of its own, since RabbitMQ is several processes.
  const child = spawn(command[0], command.slice(1), { detached: true, env: { ...process.env, ...(env as object) } });
  let log = '';
  const match = await new Promise<RegExpExecArray>((resolve, reject) => {
    const read = (chunk: Buffer): void => {
      const found = log.length < 100_000 ? ready.exec((log += chunk)) : null;
      if (found) resolve(found);
    };
    child.stdout.on('data', read);
    child.stderr.on('data', read);
    child.once('error', reject).once('close', () => reject(new Error(`${command[0]} ended:\n${log}`)));
  });
  return {
    port: Number(match[1] ?? port),
    async stop() {
      process.kill(-child.pid!, 'SIGKILL');
      await once(child, 'exit');
      rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

export function startNats(): Promise<BrokerServer> {
  return launch((port) => ({ command: ['nats-server', '-a', HOST, '-p', `${port}`], ready: /Server is ready/ }));
}

export function startMosquitto(): Promise<BrokerServer> {
  return launch((port, folder) => {
    writeFileSync(`${folder}/conf`, `listener ${port} ${HOST}\nallow_anonymous true\nmax_queued_messages 0\n`);
    return { command: ['mosquitto', '-c', `${folder}/conf`], ready: /running/ };
  });
}

/** The mock cluster of librdkafka, which lives for as long as kcat waits for its input. */
export function startKafkaMock(): Promise<BrokerServer> {
  return launch(() => ({
    command: ['kcat', '-P', '-t', 'idle', '-b', HOST, '-X', 'test.mock.num.brokers=1'],
    ready: /replaced with 127\.0\.0\.1:(\d+)\s/,
  }));
}

export function startRabbitMq(): Promise<BrokerServer> {
  return launch(async (port, folder) => {
    const epmdPort = await freePort();
    writeFileSync(
      `${folder}/rabbitmq.conf`,
      `listeners.tcp.1 = ${HOST}:${port}\ndistribution.listener.interface = ${HOST}\n`,
    );
    writeFileSync(`${folder}/plugins`, '[].');
    return {
      // Started here, epmd stays in the group, where Erlang would make it a daemon.
      command: ['sh', '-c', 'epmd & exec rabbitmq-server'],
      ready: /Starting broker\.\.\. completed/,
      env: {
        // Debian's wrapper on the PATH would switch to another user.
        PATH: `/usr/lib/rabbitmq/bin:${process.env.PATH}`,
        HOME: folder,
        ERL_EPMD_PORT: epmdPort,
        ERL_EPMD_ADDRESS: HOST,
        RABBITMQ_NODENAME: `broker${port}@localhost`,
        RABBITMQ_DIST_PORT: await freePort(),
        RABBITMQ_MNESIA_BASE: `${folder}/data`,
        RABBITMQ_LOG_BASE: `${folder}/log`,
        RABBITMQ_CONFIG_FILE: `${folder}/rabbitmq.conf`,
        RABBITMQ_ENABLED_PLUGINS_FILE: `${folder}/plugins`,
      },
    };
  });
}
