import { readFileSync } from 'node:fs';
import { it } from '@jest/globals';

const { version } = JSON.parse(readFileSync('node_modules/@nestjs/core/package.json', 'utf8'));

export const isNestAtLeast = (lowest: string) => version.localeCompare(lowest, 'en', { numeric: true }) >= 0;

/** For a test of something that Nest itself lacks before this version. */
export const itSinceNest = (lowest: string) => (isNestAtLeast(lowest) ? it : it.skip);
