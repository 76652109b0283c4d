import { describe, expect, it } from '@jest/globals';
import { ApolloDriver } from '@nestjs/apollo';
import { Catch, Inject, UseGuards } from '@nestjs/common';
import { APP_FILTER, NestFactory } from '@nestjs/core';
import {
  Args,
  Field,
  GraphQLModule,
  Mutation,
  ObjectType,
  Query,
  ResolveField,
  Resolver,
  Subscription,
} from '@nestjs/graphql';
import { ExpressAdapter } from '@nestjs/platform-express';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import { GraphQLError } from 'graphql';
import { createClient } from 'graphql-ws';
import { BlockException, SentinelRoute, SkipSentinel } from 'nestjs-sentinel';
import request from 'supertest';
import { WebSocket } from 'ws';
import { afterTest, build, INNER, ONE_A_SECOND, Work } from '../fixtures/transports/app.js';
import { behavesAsATransport, publicRefusal } from '../fixtures/transports/contract.js';
import { isNestAtLeast } from '../support/nest-version.js';

const signIn = {
  canActivate(context) {
    const [, { id }, { req }] = context.getArgs();
    req.user = { name: id };
    return id !== '';
  },
};

@ObjectType()
class Order {
  @Field(() => String)
  id: string;
}

const nullable = { nullable: true };
const Id = () => Args('id', { type: () => String, nullable: true });
const Act = () => Args('act', { type: () => String, nullable: true });

// The same resolver serves both approaches: schema-first ignores the types.
@Resolver(() => Order)
class Shop {
  constructor(@Inject(Work) private readonly work) {}

  @Query(() => Order, { name: 'plain', nullable: true })
  findPlain(@Id() id, @Act() act) {
    return this.work.run({ id, act });
  }

  @Query(() => Order, nullable)
  @SentinelRoute(ONE_A_SECOND)
  declared(@Id() id, @Act() act) {
    return this.work.run({ id, act });
  }

  @SkipSentinel()
  @Query(() => Order, nullable)
  skipped(@Id() id, @Act() act) {
    return this.work.run({ id, act });
  }

  @Query(() => Order, nullable)
  @UseGuards(signIn)
  signedIn(@Id() id, @Act() act) {
    return this.work.run({ id, act });
  }

  @Mutation(() => Order, nullable)
  reject(@Id() code) {
    throw new GraphQLError('No.', { extensions: { code } });
  }

  @Subscription(() => String)
  async *news() {
    yield { news: 'first' };
  }

  @ResolveField(() => String, nullable)
  async balance() {
    await this.work.inner();
    return 'paid';
  }
}

const fields = ['plain', 'declared', 'skipped', 'signedIn'].map((name) => `${name}(id: String, act: String): Order`);
const typeDefs = `
  type Order { id: String!, balance: String }
  type Query { ${fields.join(' ')} }
  type Subscription { news: String }
  type Mutation { reject(id: String): Order }`;

const starter =
  (schema, { Adapter = ExpressAdapter, resolver = Shop } = {}) =>
  async (options, extra = [], graphql) => {
    const config = { driver: ApolloDriver, allowBatchedHttpRequests: true, includeStacktraceInErrorResponses: true };
    const imports = [GraphQLModule.forRoot({ ...config, ...schema, ...graphql })];
    const create = (module, nest) => NestFactory.create(module, new Adapter(), nest);
    const built = await build(create, { imports, providers: [resolver, ...extra] }, options);
    await built.app.listen(0, '127.0.0.1');
    const url = await built.app.getUrl();
    const post = async (body, headers = {}) => (await request(url).post('/graphql').set(headers).send(body)).body;
    const call = async (field, variables, headers) => {
      const query = `query ($id: String, $act: String) { ${field}(id: $id, act: $act) { id } }`;
      const { data, errors } = await post({ query, variables }, headers);
      return errors ? { error: errors[0] } : data[field];
    };
    return { ...built, url, post, call };
  };

function refusal(status, retryAfterMs, path = expect.any(Array)) {
  const { message, ...extensions } = publicRefusal(status, retryAfterMs);
  return { message, extensions, path, locations: expect.any(Array) };
}

const limit = (resource, count) => ({ rules: { flow: [{ resource, count }] } });

describe.each([
  ['code-first', { autoSchemaFile: true }, ExpressAdapter],
  ['schema-first', { typeDefs }, ExpressAdapter],
  ['on Fastify', { typeDefs }, FastifyAdapter],
])('GraphQL, %s', (_, schema, Adapter) => {
  behavesAsATransport({ start: starter(schema, { Adapter }), refusal, nameOf: (field) => `Query.${field}` });
});

describe('GraphQL', () => {
  const start = starter({ typeDefs });
  const ORDER = '{ plain(id: "a") { id balance } }';

  it.each(['Query.plain', '*'])('counts each alias against %s', async (resource) => {
    const { post } = await start(limit(resource, 2));
    const query = '{ a: plain(id: "a") { id } b: plain(id: "b") { id } c: plain(id: "c") { id } }';
    expect(await post({ query })).toEqual({
      data: { a: { id: 'a' }, b: { id: 'b' }, c: null },
      errors: [refusal(429, 1000, ['c'])],
    });
  });

  it('counts each operation of a batch', async () => {
    const { post, work } = await start(limit('Query.plain', 2));
    const answers = await post(Array(3).fill({ query: ORDER }));
    expect(answers.flatMap(({ errors = [] }) => errors)).toEqual([refusal(429, 1000, ['plain'])]);
    expect(work.calls).toBe(2);
  });

  it('is inbound once, however many fields a request has', async () => {
    const { post, call } = await start({ rules: { system: [{ qps: 1 }] } });
    const query = '{ a: plain(id: "a") { id } b: plain(id: "b") { id } }';
    expect(await post({ query })).toEqual({ data: { a: { id: 'a' }, b: { id: 'b' } } });
    expect(await call('plain', { id: 'c' })).toEqual({ error: refusal(503, 1000) });
  });

  it('sheds before the body is read if all fields rank alike', async () => {
    @Resolver()
    class Alike {
      @Query()
      plain() {
        return { id: 'a' };
      }
    }
    const { post, url } = await starter({ typeDefs }, { resolver: Alike })({ rules: { system: [{ qps: 1 }] } });
    expect(await post({ query: '{ plain { id } }' })).toEqual({ data: { plain: { id: 'a' } } });
    const { status, headers, body } = await request(url).post('/graphql').type('json').send('{ never parsed');
    const { message, extensions } = refusal(503, 1000);
    expect([status, headers['retry-after'], body]).toEqual([503, '1', { errors: [{ message, extensions }] }]);
  });

  it.each([
    [429, { paramFlow: [{ resource: 'Subscription.news', paramPath: 'ip', count: 1 }] }],
    [503, { system: [{ qps: 1 }] }],
  ])('refuses a subscription over graphql-ws with %i', async (status, rules) => {
    const { url } = await start({ rules }, [], { subscriptions: { 'graphql-ws': true } });
    const client = createClient({ url: `${url}/graphql`, webSocketImpl: WebSocket, lazy: false, retryAttempts: 0 });
    afterTest(() => client.dispose());
    const first = async () => (await client.iterate({ query: 'subscription { news }' }).next()).value;
    expect(await first()).toEqual({ data: { news: 'first' } });
    // The Apollo driver of Nest 11 words a subscription's errors itself.
    const message = isNestAtLeast('12.0.0') ? {} : { message: expect.any(String) };
    expect(await first()).toEqual({ errors: [{ ...refusal(status, 1000, ['news']), ...message }] });
  });

  // https://github.com/nestjs/throttler/issues/2382
  it('works with a context that has neither res nor a real req', async () => {
    const { call, errors } = await start(limit('Query.plain', 1), [], { context: () => ({ req: {} }) });
    expect(await call('plain', { id: 'a' })).toEqual({ id: 'a' });
    expect([await call('plain', { id: 'a' }), errors]).toEqual([{ error: refusal(429, 1000) }, []]);
  });

  describe.each([[[]], [['guards', 'interceptors', 'filters']]])('with fieldResolverEnhancers %j', (enhancers) => {
    const graphql = { fieldResolverEnhancers: enhancers };

    it('counts a root field, and not the fields below it', async () => {
      const { post, sentinel } = await start({}, [], graphql);
      expect(await post({ query: ORDER })).toEqual({ data: { plain: { id: 'a', balance: 'paid' } } });
      expect(sentinel.stats('*').passed).toBe(1);
    });

    it("words a service's refusal in a field resolver", async () => {
      const { post, errors } = await start(limit(INNER, 0), [], graphql);
      expect(await post({ query: ORDER })).toEqual({
        data: { plain: { id: 'a', balance: null } },
        errors: [refusal(503, undefined, ['plain', 'balance'])],
      });
      expect(errors).toEqual([]);
    });

    it('keys a service on the request in a field resolver', async () => {
      const paramFlow = [{ resource: INNER, paramPath: 'headers.x-key', count: 1 }];
      const { post } = await start({ rules: { paramFlow } }, [], graphql);
      const balances = [];
      for (const key of 'aba') balances.push((await post({ query: ORDER }, { 'x-key': key })).data.plain.balance);
      expect(balances).toEqual(['paid', 'paid', null]);
    });
  });

  it('stops the boot for @SentinelRoute on a field resolver', async () => {
    @Resolver('Order')
    class Nested {
      @ResolveField()
      @SentinelRoute(ONE_A_SECOND)
      id() {}
    }
    await expect(start({}, [Nested])).rejects.toThrow(/Nested\.id.*@SentinelResource/);
  });

  it("does not count a caller's mistake as a failure", async () => {
    const { post, sentinel } = await start();
    for (const code of ['BAD_USER_INPUT', 'BROKEN']) await post({ query: `mutation { reject(id: "${code}") { id } }` });
    expect(sentinel.stats('Mutation.reject')).toMatchObject({ succeeded: 1, failed: 1 });
  });

  it("hands the worded refusal to the app's formatError", async () => {
    const formatError = ({ extensions }) => ({ message: `Sorry: ${extensions.code}` });
    const { call } = await start(limit('Query.plain', 0), [], { formatError });
    expect(await call('plain', {})).toEqual({ error: { message: 'Sorry: TOO_MANY_REQUESTS' } });
  });

  it("lets the app's filter answer", async () => {
    @Catch(BlockException)
    class Busy {
      catch() {
        return { id: 'busy' };
      }
    }
    const { call } = await start(limit('Query.plain', 0), [{ provide: APP_FILTER, useClass: Busy }]);
    expect(await call('plain', {})).toEqual({ id: 'busy' });
  });
});
