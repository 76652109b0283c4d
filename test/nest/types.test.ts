import { expect, it } from '@jest/globals';
import ts from 'typescript';

// Each line that must not compile is marked, and the compiler also objects to a mark with no error under it.
const source = `
import { applyDecorators } from '@nestjs/common';
import { Fallback, RateLimit, SentinelResource, SentinelSignal, Timeout } from 'nestjs-sentinel';

class Statics { static busy(): void {} }
class Parent { protected inherited(): void {} }
const fromConfig: string = 'busy';
export const Composed = () => applyDecorators(SentinelResource({ fallback: 'later' }), SentinelResource('name'));

@SentinelResource({ defaultFallback: 'later' })
export class Good extends Parent {
  @SentinelResource({ blockHandler: 'busy', fallback: 'later', defaultFallback: 'inherited' }) a(): void {}
  @SentinelResource({ blockHandler: 'busy', fallback(this: Good, id: number) { return id; } }) b(_id: number): void {}
  @Fallback('cached') @Timeout('2s') async f(_id: number, @SentinelSignal() _signal?: AbortSignal) { return ''; }
  @Fallback((id, error) => id + error.message) @RateLimit({ limit: 1, per: 'user.per' }) g(id: string) { return id; }
  private cached(id: number, error: Error): string { return id + error.message; }
  @SentinelResource({ blockHandler: 'busy', blockHandlerClass: Statics }) c(): void {}
  @SentinelResource({ fallback: fromConfig, cost: (ids: number[]) => ids.length }) d(): void {}
  @SentinelResource() e(@SentinelSignal() _signal?: AbortSignal): void {}
  private busy(): void {}
  later(): void {}
}

// @ts-expect-error
@SentinelResource({ defaultFallback: 'typo' })
export class Bad {
  // @ts-expect-error
  @SentinelResource({ blockHandler: 'busy', fallback: 'typo' }) a(): void {}
  // @ts-expect-error
  @SentinelResource({ blockHandlr: 'busy' }) b(): void {}
  // @ts-expect-error
  @SentinelResource({ rules: { flow: { count: 1, intervalSec: 60 } } }) c(): void {}
  // @ts-expect-error
  @SentinelResource({ fallback: (error: Error) => error.message }) d(id: string): string { return id; }
  // @ts-expect-error
  @Fallback('count') async e(id: string): Promise<string> { return id; }
  // @ts-expect-error
  @Timeout('2 seconds') f(): void {}
  // @ts-expect-error
  @RateLimit({ limit: 1, per: '1m', ttl: 5 }) g(): void {}
  // @ts-expect-error
  @RateLimit({ limit: 1 }) h(): void {}
  private count(): number { return 1; }
  busy(): void {}
}
`;

it('makes a misspelt handler a compile error', () => {
  const { config } = ts.readConfigFile('tsconfig.json', ts.sys.readFile);
  const { options } = ts.parseJsonConfigFileContent(config, ts.sys, process.cwd());
  const file = ts.sys.resolvePath('test/nest/usage.ts');
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => (name === file ? source : ts.sys.readFile(name));
  const program = ts.createProgram([file], options, host);
  const errors = ts.getPreEmitDiagnostics(program, program.getSourceFile(file));
  expect(ts.formatDiagnostics(errors, host)).toBe('');
}, 60_000);
