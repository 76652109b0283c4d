import { expect, it, jest } from '@jest/globals';
import { Controller, Get, SetMetadata } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';

const PACKAGES = ['@nestjs/graphql', '@nestjs/apollo', 'graphql', '@nestjs/websockets', 'socket.io', 'ws'];
const loaded = [];
for (const name of [...PACKAGES, '@grpc/grpc-js', '@nestjs/microservices']) {
  jest.unstable_mockModule(name, () => {
    loaded.push(name);
    const server = class {
      setupChannel() {}
      close() {}
      catch() {}
    };
    return { BaseRpcExceptionFilter: server, ServerRMQ: server, ServerKafka: server };
  });
}

// An application context, because an HTTP app makes Nest itself look for some of them.
async function boot(decorator) {
  const { SentinelModule } = await import('nestjs-sentinel');
  @Controller()
  class Orders {
    @decorator
    list() {}
  }
  const module = { module: class {}, imports: [SentinelModule.forRoot()], controllers: [Orders] };
  const app = await NestFactory.createApplicationContext(module, { logger: false, abortOnError: false });
  await app.close();
}

it("loads a transport's package only for an app that has a handler of it", async () => {
  await boot(Get());
  expect(loaded).toEqual([]);
  await boot(SetMetadata('microservices:pattern', ['list']));
  expect(loaded).toEqual(['@nestjs/microservices']);
});
