import { AsyncLocalStorage } from 'node:async_hooks';

/** Runs a function outside every caller's async context, so that what it starts retains no request. */
export const detached = AsyncLocalStorage.snapshot();
