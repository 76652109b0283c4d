import { jest } from '@jest/globals';
import * as common from '@nestjs/common';
import * as core from '@nestjs/core';
import * as unknownDependencies from '@nestjs/core/errors/exceptions/unknown-dependencies.exception.js';
import * as injector from '@nestjs/core/injector/injector.js';
import { Retry } from 'nestjs-sentinel';
import { serve } from '../e2e/http-app.js';

// nestjs-cls is CommonJS, and Jest cannot require an ES module as Node does. So it is handed the real ones.
jest.doMock('@nestjs/common', () => common);
jest.doMock('@nestjs/core', () => core);
jest.doMock('@nestjs/core/errors/exceptions/unknown-dependencies.exception', () => unknownDependencies);
jest.doMock('@nestjs/core/injector/injector', () => injector);
const { ClsModule } = await import('nestjs-cls');
const { ClsPluginTransactional, Transactional, TransactionHost } = await import('@nestjs-cls/transactional');
const { Ledger, TransfersService } = await import('../../docs/recipes/transactions.js');

/** An app whose second write fails once. A transaction is a list of rows, which a success commits. */
async function start(service) {
  const committed = [];
  const wrapWithTransaction = async (_options, body, setRows) => {
    const rows = [];
    setRows(rows);
    await body();
    committed.push(...rows);
  };
  const adapter = { optionsFactory: () => ({ wrapWithTransaction, getFallbackInstance: () => committed }) };
  let writes = 0;
  const useFactory = (host) => ({
    add: async (...row) => (++writes === 2 ? Promise.reject(new Error('deadlock')) : void host.tx.push(row)),
  });
  const imports = [ClsModule.forRoot({ global: true, plugins: [new ClsPluginTransactional({ adapter })] })];
  const providers = [service, { provide: Ledger, inject: [TransactionHost], useFactory }];
  return { committed, ...(await serve('express', [], { imports, providers, clock: undefined })) };
}

it('rolls a failed attempt back', async () => {
  const { app, committed, warnings } = await start(TransfersService);

  await app.get(TransfersService).transfer('a', 'b', 5);

  expect([committed.join(' '), warnings]).toEqual(['a,-5 b,5', []]);
});

it('warns of the other order', async () => {
  @common.Injectable()
  class Wrong {
    @Transactional()
    @Retry()
    async transfer() {}
  }

  const { warnings } = await start(Wrong);

  expect(warnings).toEqual([expect.stringContaining('Wrong.transfer seems to have @Transactional() above')]);
});
