import { expect, it } from '@jest/globals';
import { ApolloFederationDriver } from '@nestjs/apollo';
import { Directive, Field, GraphQLModule, ObjectType, Query, Resolver, ResolveReference } from '@nestjs/graphql';
import { MercuriusDriver } from '@nestjs/mercurius';
import { perKey, serve } from './http-app.js';

@ObjectType()
@Directive('@key(fields: "id")')
class Product {
  @Field(() => String) id: string;
}

@Resolver(() => Product)
class Products {
  @Query(() => Product) featured() {
    return { id: '1' };
  }
  @ResolveReference() find({ id }) {
    return { id };
  }
}

const rules = { paramFlow: [perKey('ip', 1, { resource: '*' })] };
const REFUSAL = { extensions: { code: 'TOO_MANY_REQUESTS', statusCode: 429, retryAfterMs: 60_000 } };

it("counts federation's _entities against *", async () => {
  const imports = [GraphQLModule.forRoot({ driver: ApolloFederationDriver, autoSchemaFile: { federation: 2 } })];
  const { http, stats } = await serve('express', [], { imports, providers: [Products], rules });
  const query = '{ _entities(representations: [{ __typename: "Product", id: "1" }]) { ... on Product { id } } }';

  const first = await http.post('/graphql').send({ query });
  const second = await http.post('/graphql').send({ query });

  expect(first.body).toEqual({ data: { _entities: [{ id: '1' }] } });
  expect(second.body.errors).toMatchObject([REFUSAL]);
  expect(stats('Query._entities')).toMatchObject({ passed: 1, succeeded: 1 });
});

it('gives a refusal its code and its delay under Mercurius', async () => {
  @Resolver()
  class Greetings {
    @Query() hello() {
      return 'hello';
    }
  }
  const imports = [GraphQLModule.forRoot({ driver: MercuriusDriver, typeDefs: 'type Query { hello: String }' })];
  const { http } = await serve('fastify', [], { imports, providers: [Greetings], rules });

  const first = await http.post('/graphql').send({ query: '{ hello }' });
  const second = await http.post('/graphql').send({ query: '{ hello }' });

  expect(first.body).toEqual({ data: { hello: 'hello' } });
  expect(second.body.errors).toMatchObject([REFUSAL]);
  expect(second.text).not.toMatch(/paramFlow|paramPath/);
});
