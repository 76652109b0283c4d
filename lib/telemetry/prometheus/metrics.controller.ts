import type { ServerResponse } from 'node:http';
import { Readable } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { Inject, type OnApplicationShutdown, type OnModuleInit, StreamableFile } from '@nestjs/common';
import { Controller, Get, Header, Res, type Type, VERSION_NEUTRAL } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import { engineOf } from '../../core/engine.js';
import { Sentinel } from '../../core/sentinel.js';
import { SkipSentinel } from '../../nest/decorators/route.decorators.js';
import { PROMETHEUS_CONTENT_TYPE, prometheusPieces } from './text.js';

const CHARACTERS_PER_TURN = 1 << 20;

/** A quick client never pushes back, so nothing else would make the stream let the event loop run. */
async function* paced(pieces: readonly string[]): AsyncIterable<string> {
  let characters = 0;
  for (const piece of pieces) {
    yield piece;
    if ((characters += piece.length) < CHARACTERS_PER_TURN) continue;
    characters = 0;
    await setImmediate();
  }
}

/** A class for each app, since the path and the guards are its metadata. */
export function metricsController(path: string, decorators: readonly MethodDecorator[]): Type {
  @Controller({ path, version: VERSION_NEUTRAL })
  @SkipSentinel()
  class SentinelMetricsController implements OnModuleInit, OnApplicationShutdown {
    /** Scrapes that overlap share one reading. */
    private reading: Promise<string[]> | undefined = undefined;

    constructor(
      @Inject(Sentinel) private readonly sentinel: Sentinel,
      @Inject(HttpAdapterHost) private readonly host: HttpAdapterHost,
    ) {}

    onModuleInit(): void {
      engineOf(this.sentinel).timesEveryCall = true;
      engineOf(this.sentinel).processMetrics.acquire();
    }

    onApplicationShutdown(): void {
      engineOf(this.sentinel).processMetrics.release();
    }

    /** Replies by itself, so that an interceptor that wraps results has nothing to wrap. */
    @Get()
    @Header('Cache-Control', 'no-store')
    async metrics(@Res() response: ServerResponse): Promise<void> {
      const pieces = await (this.reading ??= prometheusPieces(this.sentinel).finally(() => (this.reading = undefined)));
      const body = Readable.from(paced(pieces), { objectMode: false });
      this.host.httpAdapter.reply(response, new StreamableFile(body, { type: PROMETHEUS_CONTENT_TYPE }));
    }
  }
  const { prototype } = SentinelMetricsController;
  const handler = Object.getOwnPropertyDescriptor(prototype, 'metrics')!;
  for (const decorate of decorators) decorate(prototype, 'metrics', handler);
  return SentinelMetricsController;
}
