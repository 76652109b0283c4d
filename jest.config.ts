import type { Config } from 'jest';

// Fastify require()s these ESM-only packages, which jest can do on Node 20 only once they are CommonJS.
const requiredEsm = '(path-to-regexp|cookie|content-disposition)/dist/';

const config: Config = {
  roots: ['<rootDir>/lib', '<rootDir>/test'],
  testMatch: ['<rootDir>/test/**/*.test.ts'],
  testTimeout: 20_000,
  reporters: ['default', '<rootDir>/test/support/left-out-reporter.js'],
  extensionsToTreatAsEsm: ['.ts'],
  moduleNameMapper: {
    '^nestjs-sentinel$': '<rootDir>/lib/index.ts',
    '^nestjs-sentinel/(.+)$': ['<rootDir>/lib/$1/index.ts', '<rootDir>/lib/telemetry/$1/index.ts'],
    '^(\\.{1,2}/.*)\\.js$': ['$1.js', '$1.ts'],
  },
  transform: {
    // With `isolatedModules` ts-jest only transpiles; `npm run typecheck` checks the types.
    '\\.ts$': ['ts-jest', { useESM: true, tsconfig: { module: 'esnext', moduleResolution: 'bundler' } }],
    [requiredEsm]: '<rootDir>/scripts/jest-to-commonjs.cjs',
  },
  transformIgnorePatterns: [`/node_modules/(?!(.*/)?${requiredEsm})`],
};

export default config;
