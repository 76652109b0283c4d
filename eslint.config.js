import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** From the bottom up. A file may import its own folder and the layers below it, types included. */
const LAYERS = [
  ['algorithms'],
  ['kernel'],
  ['cluster', 'testing'],
  ['policies'],
  ['rules'],
  ['core'],
  ['nest'],
  ['dashboard', 'telemetry', 'redis'],
];

const NEST_FILES = ['lib/nest/**', 'lib/**/*.module.ts', 'lib/**/*.controller.ts'];
const NEST_FREE = [
  { group: ['@nestjs/*'], message: 'Only lib/nest and add-on *.module.ts and *.controller.ts files may import Nest.' },
  {
    regex: '^(\\.{1,2}/)+nest/',
    allowTypeImports: true,
    message: 'This would load Nest, and the code outside lib/nest must work without it.',
  },
];

/** The import rules for one part of a layer. Later parts override earlier ones. */
function importsOf(part, level) {
  const others = LAYERS.slice(level).flat().filter((name) => name !== part);
  const oneWay = {
    regex: `^nestjs-sentinel|^(\\.\\./)+((${others.join('|')})/|index\\.js)`,
    message: 'Imports point down the layers. See docs/architecture.md.',
  };
  const files = `lib/${part}/**/*.ts`;
  const restrict = (...patterns) => ({ '@typescript-eslint/no-restricted-imports': ['error', { patterns }] });
  return [
    { files: [files], rules: restrict(oneWay) },
    { files: [files], ignores: NEST_FILES, rules: restrict(oneWay, ...NEST_FREE) },
  ];
}

export default defineConfig(
  globalIgnores(['dist', 'build', 'coverage']),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    rules: {
      'max-len': ['error', { code: 120 }],
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', varsIgnorePattern: '^_' }],
    },
  },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: ['test/**'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    // A test cannot fail on a promise that nobody awaits, and in the library its rejection would end the process.
    files: ['{lib,sample,bench,scripts,test}/**/*.ts'],
    ignores: ['lib/dashboard/page/**'],
    languageOptions: { parserOptions: { project: './tsconfig.lint.json', tsconfigRootDir: import.meta.dirname } },
    rules: { '@typescript-eslint/no-floating-promises': 'error' },
  },
  LAYERS.flatMap((parts, level) => parts.flatMap((part) => importsOf(part, level))),
  {
    files: ['lib/kernel/**', 'lib/policies/route/**', 'lib/core/*', 'lib/nest/requests/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'AssignmentExpression[left.type="MemberExpression"] > :function.right',
          message:
            'V8 allocates a function that is assigned straight to a property in its old generation, where it keeps ' +
            'the whole call alive until a full collection. Name the function first.',
        },
      ],
    },
  },
  { files: ['**/*.{js,cjs,mjs}'], languageOptions: { globals: { process: 'readonly', console: 'readonly' } } },
  {
    files: ['**/*.cjs'],
    languageOptions: { sourceType: 'commonjs' },
    rules: { '@typescript-eslint/no-require-imports': 'off' },
  },
);
