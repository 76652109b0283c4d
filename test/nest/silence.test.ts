import { describe, expect, it } from '@jest/globals';
import { Controller, Get, Injectable, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Test } from '@nestjs/testing';
import { SentinelModule, SentinelResource, SentinelRoute } from 'nestjs-sentinel';
import { bootOne } from './boot.js';

@Injectable()
class Orders {
  @SentinelResource('orders')
  async create(_user: string, _sku = 'none') {}
}

@Controller()
class Shop {
  @Get()
  @SentinelRoute({ priority: 'low' })
  list() {}
}

describe('an app with decorators', () => {
  function recorder() {
    const warnings: string[] = [];
    return { warnings, logger: { log() {}, error() {}, warn: (message) => void warnings.push(message) } };
  }

  async function warningsOf(metadata) {
    @Module(metadata)
    class App {}
    const { warnings, logger } = recorder();
    await (await NestFactory.createApplicationContext(App, { logger })).close();
    return warnings;
  }

  it.each([{ providers: [Orders] }, { controllers: [Shop] }, { providers: [Orders], controllers: [Shop] }])(
    'says once that it lacks the module: %#',
    async (metadata) => {
      expect(await warningsOf(metadata)).toEqual([expect.stringContaining('does not import SentinelModule')]);
    },
  );

  it('is quiet with the module', async () => {
    expect(await warningsOf({ imports: [SentinelModule.forRoot()], providers: [Orders] })).toEqual([]);
  });

  it('is quiet as a testing module', async () => {
    const { warnings, logger } = recorder();

    const module = await Test.createTestingModule({ providers: [Orders] }).setLogger(logger).compile();
    await module.get(Orders).create('ann');

    expect(warnings).toEqual([]);
  });
});

it.each([2, -3])('refuses the paramIdx %d, which is past the last parameter', async (paramIdx) => {
  const { sentinel } = await bootOne(Orders);
  const load = (index: number) => () => sentinel.rules.paramFlow.set('orders', [{ paramIdx: index, count: 1 }]);

  expect(load(paramIdx)).toThrow(`has paramIdx ${paramIdx}, but its method has 2 parameters`);
  expect(load(1)).not.toThrow();
});
