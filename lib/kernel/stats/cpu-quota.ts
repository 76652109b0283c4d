import fs from 'node:fs';
import os from 'node:os';

const CGROUPS = '/sys/fs/cgroup';

function read(path: string): string {
  try {
    return fs.readFileSync(path, 'utf8').trim();
  } catch {
    // No such controller, or not Linux.
    return '';
  }
}

/** The process's own group and each one above it: a quota on any of them binds. */
function lineage(memberships: string, controller: RegExp): string[] {
  const steps = controller.exec(memberships)?.[1].split('/') ?? [''];
  return steps.map((_, depth) => steps.slice(0, depth + 1).join('/'));
}

/** The cores that the process can use. A fraction under a container's quota, which Node itself ignores or rounds. */
export function usableCores(): number {
  const memberships = read('/proc/self/cgroup');
  const version2 = lineage(memberships, /^0::(.*)$/m).map((group) => read(`${CGROUPS}${group}/cpu.max`).split(' '));
  const version1 = lineage(memberships, /^\d+:(?:.*,)?cpu(?:,.*)?:(.*)$/m).map((group) =>
    ['quota', 'period'].map((name) => read(`${CGROUPS}/cpu${group}/cpu.cfs_${name}_us`)),
  );
  // No quota reads as "max" or -1.
  const quotas = [...version2, ...version1].map(([quota, period]) => Number(quota) / Number(period));
  return Math.min(os.availableParallelism(), ...quotas.filter((cores) => cores > 0));
}
