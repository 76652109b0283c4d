import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { httpSource } from 'nestjs-sentinel/core';
import { cleanups, flowOf, INTERVAL_MS, setUp, started } from './harness.js';

async function serve(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  cleanups.push(() => server.close().closeAllConnections());
  return { server, host: `127.0.0.1:${server.address().port}` };
}

it.each([
  ['/nacos/v1/cs/configs?dataId=flow&group=SENTINEL_GROUP', '[{"resource":"a","count":3}]'],
  ['/v1/kv/shop/rules?raw', flowOf(3)],
  ['/configfiles/raw/shop/default/rules.yaml?ip=192.0.2.1', 'flow:\n- resource: a\n  count: 3'],
])('loads plain text from %s', async (path, body) => {
  const { host } = await serve(({ url }, response) => {
    response.writeHead(url === path ? 200 : 404, { 'content-type': 'text/plain' }).end(body);
  });
  expect((await started(httpSource(`http://${host}${path}`, { kind: 'flow' }))).counts()).toEqual([3]);
});

it('logs each cause of an outage once, and its end once, and shows no secret', async () => {
  let reply = (response) => response.end(flowOf(1));
  let received;
  const { host } = await serve((request, response) => ((received = request.headers), reply(response)));
  let turn = 0;
  const headers = () => ({ 'X-Consul-Token': `secret${++turn}` });
  const source = httpSource(`http://me:secret%40@${host}/rules?token=secret`, { headers, intervalMs: INTERVAL_MS });
  const { sentinel, clock, counts, errors, logs } = await started(source);
  reply = (response) => response.destroy();
  await clock.poll(2);
  reply = (response) => response.writeHead(500).end('secret');
  await clock.poll(2);
  expect(counts()).toEqual([1]);
  expect(errors).toEqual([expect.stringContaining('the request failed'), expect.stringContaining('answered 500')]);
  reply = (response) => response.end(flowOf(2));
  await clock.poll(2);
  expect([counts(), logs]).toEqual([[2], [expect.stringContaining('can be read again')]]);
  expect(received).toMatchObject({ authorization: `Basic ${btoa('me:secret@')}`, 'x-consul-token': 'secret7' });
  expect(sentinel.rules.effective()[0].owner).toBe(`http://${host}/rules`);
  reply = (response) => response.end('secret is no valid token');
  await clock.poll();
  expect(errors).toHaveLength(3);
  expect([...errors, ...logs].join()).not.toContain('secret');
});

it('shows no secret of a bad URL or header', async () => {
  const { host } = await serve((_, response) => response.end('{}'));
  expect(() => httpSource('me:secret@host')).toThrow(/^httpSource needs a valid URL(?!.*secret)/);
  const source = httpSource(`http://${host}`, { headers: { token: 'secret\nx' } });
  await expect(started(source)).rejects.toThrow(/^(?!.*secret).*header "token"/);
});

it('follows no redirect', async () => {
  const { host } = await serve((_, response) => response.writeHead(302, { location: '/other' }).end());
  await expect(started(httpSource(`http://${host}`))).rejects.toThrow('302. Redirects are not followed');
});

it('refuses an endless reply', async () => {
  const { host } = await serve((_, response) => {
    new Readable({ read() { this.push(Buffer.alloc(65_536, ' ')); } }).pipe(response);
  });
  await expect(started(httpSource(`http://${host}`))).rejects.toThrow('over 5 MB');
});

it.each([false, true])('hangs up on a stalled reply (begun: %s)', async (isBegun) => {
  const { server, host } = await serve((_, response) => isBegun && response.write('{'));
  const { sentinel, clock } = setUp([httpSource(`http://${host}`)]);
  const starting = sentinel.start();
  const [, response] = await once(server, 'request');
  const hungUp = once(response, 'close');
  clock.advance(5000);
  await expect(starting).rejects.toThrow('more than 5000 ms');
  await hungUp;
});
