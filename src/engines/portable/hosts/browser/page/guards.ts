// Every way from JavaScript into an instrumented function gets a guard, which stops at a trap before the frames are lost.
import type { Agent } from '../../../agent.js';

type Call = (...args: unknown[]) => unknown;

/** A call may go on into another instance, through an import or a table. */
const agents = new Set<WeakRef<Agent>>();
const guards = new WeakMap<Call, Call>();
const originals = new WeakMap<Call, Call>();
const tables = new WeakSet<object>();

function callGuarded(original: Call, _this: unknown, args: unknown[]): unknown {
  let call = original;
  for (const reference of agents) {
    const agent = reference.deref();
    if (agent) call = agent.guard(call);
    else agents.delete(reference);
  }
  return call(...args);
}

export function addAgent(agent: Agent): void {
  agents.add(new WeakRef(agent));
}

/** For what an instrumented instance exports. A function always gets the same guard. */
export function guarded(value: unknown): unknown {
  watchIfTable(value);
  if (typeof value !== 'function') return value;
  const original = value as Call;
  if (!guards.has(original)) {
    const guard = new Proxy(original, { apply: callGuarded });
    guards.set(original, guard);
    originals.set(guard, original);
  }
  return guards.get(original);
}

export function watchIfTable(value: unknown): void {
  if (value instanceof WebAssembly.Table) tables.add(value);
}

const unguarded = (value: unknown): unknown => originals.get(value as Call) ?? value;

/** Where the API wants a function of Wasm's own, it gets the one behind the guard. */
export function hookFunctionUses(): void {
  const table = WebAssembly.Table.prototype as unknown as Record<string, Call>;
  const api = WebAssembly as unknown as Record<string, Call>;
  const apply = (original: Call, target: unknown, args: unknown[]): unknown =>
    Reflect.apply(original, target, args.map(unguarded));
  for (const name of ['set', 'grow']) table[name] = new Proxy(table[name], { apply });
  api.promising &&= new Proxy(api.promising, { apply });
  table.get = new Proxy(table.get, {
    apply(original, target, args) {
      const element = Reflect.apply(original, target, args);
      return tables.has(target) && isWasmFunction(element) ? guarded(element) : element;
    },
  });
}

/** A table of `externref` may hold any function. Wasm's have their index for a name. */
const isWasmFunction = (value: unknown): boolean => typeof value === 'function' && /^\d+$/.test(value.name);
