import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { describe, test } from '@jest/globals';

/** The programs that some suites need, and how to get each. */
const HOW_TO_GET = {
  'redis-server': 'apt-get install redis-server, or brew install redis',
  chromium: 'apt-get install chromium',
  'rabbitmq-server': 'apt-get install rabbitmq-server',
  'nats-server': 'apt-get install nats-server',
  mosquitto: 'apt-get install mosquitto',
  kcat: 'apt-get install kcat',
  promtool: 'apt-get install prometheus, or brew install prometheus',
};

export type Program = keyof typeof HOW_TO_GET;

/** Where the program is on the PATH, if it is. */
export function findProgram(program: Program): string | undefined {
  const candidates = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, program));
  return candidates.find((path) => {
    try {
      accessSync(path, constants.X_OK);
      return true;
    } catch {
      return false;
    }
  });
}

/** A suite that needs a program. Without it the suite is left out, which `npm test` says at its end; in CI it fails. */
export function describeWith(program: Program, title: string, suite: () => void): void {
  if (findProgram(program) !== undefined) return describe(title, suite);
  // left-out-reporter.js looks for this wording.
  const need = `needs ${program} on the PATH (${HOW_TO_GET[program]})`;
  describe(title, () => {
    (process.env.CI === 'true' ? test : test.skip)(need, () => {
      throw new Error(`This suite ${need}, and CI leaves no suite out.`);
    });
  });
}
