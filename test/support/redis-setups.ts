import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { connect as connectTcp, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { Cluster, Redis } from 'ioredis';
import { afterTest, connect, eventually, freePort, HOST, ownServer } from './redis.js';

const NO_SYNC_DELAY = ['--repl-diskless-sync-delay', '0'];

/** Rejects if the command fails. */
export async function redisCli(...args) {
  return (await promisify(execFile)('redis-cli', args.map(String), { timeout: 40_000 })).stdout;
}

function kept(client) {
  afterTest(() => client.disconnect());
  return client;
}

async function node(args: string[], config?: string) {
  const server = await ownServer(args, config);
  return Object.assign(server, { admin: connect(server).on('error', () => {}), address: `${HOST}:${server.port}` });
}

const isInSync = async ({ admin }) => /link_status:up|role:master/.test(await admin.info('replication'));

/** A Redis Cluster of three masters, for this test alone. */
export async function ownCluster(replicas = 0) {
  const nodes = [];
  while (nodes.length < 3 * (1 + replicas)) {
    const cluster = ['--cluster-enabled', 'yes', '--cluster-port', `${await freePort()}`];
    const timeout = ['--cluster-node-timeout', replicas > 0 ? '1500' : '60000'];
    nodes.push(await node([...cluster, ...timeout, ...NO_SYNC_DELAY]));
  }
  const addresses = nodes.map(({ address }) => address);
  await redisCli('--cluster', 'create', ...addresses, '--cluster-replicas', replicas, '--cluster-yes');
  for (const it of nodes) {
    await eventually(async () => (await it.admin.cluster('INFO')).includes('cluster_state:ok') && isInSync(it));
  }
  return {
    nodes,
    connect: () => kept(new Cluster(nodes.map(({ port }) => ({ host: HOST, port })))),
    /** The master that holds a hash tag, as one node sees it. */
    async ownerOf(tag: string, { admin } = nodes[0]) {
      const slot = await admin.cluster('KEYSLOT', `{${tag}}`);
      const [, , [, port]] = (await admin.cluster('SLOTS')).find(([from, to]) => from <= slot && slot <= to);
      return nodes.find((it) => it.port === port);
    },
  };
}

/** A master and a replica that Redis Sentinel watches, for this test alone. */
export async function ownWatchedPair() {
  const master = await node(NO_SYNC_DELAY);
  const replica = await node(['--replicaof', HOST, `${master.port}`]);
  await eventually(() => isInSync(replica));
  const config = `sentinel monitor main ${HOST} ${master.port} 1\nsentinel down-after-milliseconds main 1000`;
  const watcher = await node(['--sentinel'], config);
  await eventually(async () => (await watcher.admin.call('SENTINEL', 'REPLICAS', 'main')).length === 1);
  const options = { sentinels: [{ host: HOST, port: watcher.port }], name: 'main', disconnectTimeout: 0 };
  return { master, replica, connect: () => kept(new Redis(options)) };
}

/** Stands before a server, and holds each of its replies back for `delayMs()`, in order. */
export async function slowLink({ port }, delayMs: () => number) {
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connectTcp({ host: HOST, port, noDelay: true });
    let earlier = Promise.resolve();
    server.on('data', (chunk) => {
      earlier = Promise.all([earlier, sleep(delayMs())]).then(() => void client.write(chunk));
    });
    client.pipe(server);
    for (const [one, other] of [
      [client, server],
      [server, client],
    ]) {
      one.on('error', () => {}).on('close', () => other.destroy());
    }
  });
  await once(proxy.listen(0, HOST), 'listening');
  afterTest(() => void proxy.close());
  return { port: proxy.address().port };
}
