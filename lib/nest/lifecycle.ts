import {
  Inject,
  Injectable,
  type OnApplicationBootstrap,
  type OnApplicationShutdown,
  type OnModuleInit,
} from '@nestjs/common';
import { ModulesContainer } from '@nestjs/core';
import { engineOf } from '../core/engine.js';
import { Sentinel } from '../core/sentinel.js';
import { registerDecoratedMethods } from './methods/discovery.js';
import { runningEngines } from './methods/unprotected-calls.js';
import { REQUESTS, type Requests } from './requests/requests.js';

/** The module is global, so Nest starts it before the app's own modules and shuts it down after them. */
@Injectable()
export class SentinelLifecycle implements OnModuleInit, OnApplicationBootstrap, OnApplicationShutdown {
  constructor(
    @Inject(Sentinel) private readonly sentinel: Sentinel,
    @Inject(ModulesContainer) private readonly modules: ModulesContainer,
    @Inject(REQUESTS) private readonly requests: Requests,
  ) {}

  async onModuleInit(): Promise<void> {
    // Resources come first: `start` warns of rules for names that it does not know.
    registerDecoratedMethods(this.modules, this.sentinel);
    this.requests.start();
    await this.sentinel.start();
    runningEngines.add(engineOf(this.sentinel));
  }

  onApplicationBootstrap(): void {
    this.requests.finishStart();
  }

  /** The only hook that runs after the server has drained. An earlier one would refuse requests that still wait. */
  async onApplicationShutdown(): Promise<void> {
    runningEngines.delete(engineOf(this.sentinel));
    this.requests.close();
    await this.sentinel.close();
  }
}
