import { receiveMessageOnPort } from 'node:worker_threads';
import type { Link } from '../agent.js';
import { type Input, type Message, SIGNAL, type ThreadData } from './messages.js';

/** A thread's way to the main thread, and through it to the server. */
export class Hub implements Link {
  /** Is called when the thread begins to wait, and when the server has something to say meanwhile. */
  poll = (): void => {};
  private heard = 0;

  constructor(private readonly data: ThreadData) {}

  post(message: Message): void {
    this.data.port.postMessage(message);
  }

  send(toServer: Uint8Array): void {
    this.post({ toServer });
  }

  receive(): Uint8Array | undefined {
    const bytes = this.next<Uint8Array | null>('fromServer');
    this.heard++;
    return bytes ?? undefined;
  }

  hasNews(): boolean {
    return Atomics.load(this.data.signals, SIGNAL.server) - this.heard > 0;
  }

  input(fd: number, take: number, expect: number): Input {
    this.post({ input: fd, take, expect });
    return this.next('port');
  }

  /** Until `attempt` gives something, or the time is up. The debugger can stop the thread meanwhile. */
  waitFor<T>(attempt: () => T | undefined, milliseconds: number = Infinity): T | undefined {
    const { signals } = this.data;
    const deadline = performance.now() + milliseconds;
    for (let isFirst = true; ; isFirst = false) {
      const [arrivals, news] = [SIGNAL.input, SIGNAL.server].map((signal) => Atomics.load(signals, signal));
      const result = attempt();
      if (result !== undefined || performance.now() >= deadline) return result;
      const seen = Atomics.load(signals, SIGNAL.any);
      if (isFirst || this.hasNews()) this.poll();
      else if (Atomics.load(signals, SIGNAL.input) === arrivals && Atomics.load(signals, SIGNAL.server) === news)
        Atomics.wait(signals, SIGNAL.any, seen, deadline - performance.now());
    }
  }

  /** For a thread whose process is about to end. */
  hang(): never {
    for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  }

  private next<T>(port: 'port' | 'fromServer'): T {
    const { signals } = this.data;
    for (;;) {
      const seen = Atomics.load(signals, SIGNAL.any);
      const received = receiveMessageOnPort(this.data[port]);
      if (received) return received.message;
      Atomics.wait(signals, SIGNAL.any, seen);
    }
  }
}
