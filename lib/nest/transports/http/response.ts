import type { ServerResponse } from 'node:http';
import type { ServerHttp2Stream } from 'node:http2';
import { isMistakeStatus } from '../../../kernel/errors/outcome.js';
import { watchConnection } from '../connection.js';
import type { Answer, ClientListener, HeaderWriter } from '../transport.js';

/** Express hands out Node's own response. Fastify keeps it in `raw`, and its own headers apart. */
export type AdapterResponse = ServerResponse & { raw?: ServerResponse; header(name: string, value: string): unknown };

function streamOf(response: object): ServerHttp2Stream | undefined {
  return (response as { stream?: ServerHttp2Stream }).stream;
}

function answerOf({ statusCode }: ServerResponse): Answer {
  return statusCode >= 500 ? 'failure' : isMistakeStatus(statusCode) ? 'mistake' : 'success';
}

export function watchResponse(adapterResponse: AdapterResponse, listener: ClientListener): void {
  const response = adapterResponse.raw ?? adapterResponse;
  // First, because each property of an Express response is slow to read. On HTTP/2 this is also true of a reset stream.
  if (response.writableFinished && streamOf(response) === undefined) {
    listener.responded(answerOf(response));
    return listener.finished();
  }
  if (response.headersSent) listener.responded(answerOf(response));
  else watchHeaders(response, listener);
  const stream = streamOf(response);
  const onClose = (): void => (response.writableEnded ? listener.finished() : listener.left());
  if (stream === undefined) watchHttp1(response, onClose);
  else watchHttp2(stream, onClose);
}

function watchHttp1(response: ServerResponse, onClose: () => void): void {
  if (response.destroyed || response.req.socket?.destroyed) return onClose();
  response.on('close', onClose);
  // A response that waits behind another on its connection is never told that the connection has closed.
  if (response.socket === null) response.on('close', watchConnection(response.req.socket, 'close', onClose));
}

function watchHttp2(stream: ServerHttp2Stream, onClose: () => void): void {
  const socket = stream.session?.socket;
  if (stream.closed || stream.destroyed || socket === undefined) return onClose();
  stream.on('close', onClose).on('aborted', onClose);
  // A stream with data still to send may never be told that its connection has closed.
  stream.on('close', watchConnection(socket, 'close', onClose));
}

function watchHeaders(response: ServerResponse, listener: ClientListener): void {
  // Node has no event for this. Every way of starting a response goes through it.
  const { writeHead } = response;
  function notingWriteHead(this: ServerResponse, ...args: [status: number]): ServerResponse {
    // Node throws for a stream that its client has closed, unless it is destroyed too, and Fastify lets that escape.
    const stream = streamOf(this);
    if (stream?.closed) stream.destroy();
    const result = writeHead.apply(this, args);
    listener.responded(answerOf(this));
    return result;
  }
  response.writeHead = notingWriteHead;
}

export function headerWriterOf(response: AdapterResponse): HeaderWriter | undefined {
  if (response.raw !== undefined) return (name, value) => response.header(name, value);
  return response.headersSent ? undefined : (name, value) => response.setHeader(name, value);
}
