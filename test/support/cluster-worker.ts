import cluster from 'node:cluster';
import { Sentinel } from '../../lib/core/index.js';

// Prints what a worker of node:cluster logs as it starts twice.
if (cluster.isPrimary) cluster.fork();
else {
  const sentinel = new Sentinel({ rules: { flow: [{ resource: 'r', count: 1 }] } });
  await sentinel.start();
  await sentinel.start();
  cluster.worker.disconnect();
}
