import { useSignal } from '@preact/signals';
import { useEffect, useRef } from 'preact/hooks';
import type { ApiError } from './client.ts';
import { isOnline } from './connection.ts';

/** The state of the latest of a series of requests. Starting one aborts the previous, as does unmounting. */
export function useRequest<Result>() {
  const state = useSignal<{ isBusy?: boolean; result?: Result; error?: ApiError }>({});
  const controller = useRef<AbortController>(undefined);
  useEffect(() => () => controller.current?.abort(), []);

  const cancel = () => {
    controller.current?.abort();
    state.value = { result: state.peek().result };
  };
  /** The previous result stays until the next one arrives. */
  const start = (send: (signal: AbortSignal) => Promise<Result>) => {
    controller.current?.abort();
    const { signal } = (controller.current = new AbortController());
    const previous = state.peek().result;
    state.value = { isBusy: true, result: previous };
    send(signal).then(
      (result) => signal.aborted || (state.value = { result }),
      (error: ApiError) => signal.aborted || (state.value = { result: previous, error }),
    );
  };
  return { ...state.value, start, cancel };
}

/** Loads when `dependencies` change, and again after an outage that made it fail. */
export function useResource<Result>(load: (signal: AbortSignal) => Promise<Result>, dependencies: unknown[] = []) {
  const request = useRequest<Result>();
  const reload = () => request.start(load);
  useEffect(reload, dependencies);
  useEffect(() => {
    if (isOnline.value && request.error?.code === 'offline') reload();
  }, [isOnline.value]);
  return { ...request, reload };
}
