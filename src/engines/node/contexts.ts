// Each `vm` context has a WebAssembly object of its own. Jest runs every test file in one.
import { syncBuiltinESMExports } from 'node:module';
import vm from 'node:vm';

/** The objects of one context that the hooks replace or have to give back. */
export type Realm = Pick<typeof globalThis, 'WebAssembly' | 'Promise' | 'Object'>;

/** Calls `enter` for each context, before any code runs in it. */
export function watchContexts(enter: (realm: Realm) => void): void {
  const seen = new WeakSet<object>();
  const { runInContext } = vm.Script.prototype;
  // The sandbox may have other things under the names `Promise` and `Object`.
  const probe = new vm.Script(
    '({ WebAssembly: this.WebAssembly, Promise: (async () => {})().constructor, Object: {}.constructor })',
  );
  const visit = (context: unknown): void => {
    if (Object(context) !== context || seen.has(context as object) || !vm.isContext(context as object)) return;
    seen.add(context as object);
    enter(runInContext.call(probe, context as vm.Context));
  };
  vm.createContext = new Proxy(vm.createContext, {
    apply(original, self, args) {
      const context = Reflect.apply(original, self, args);
      visit(context);
      return context;
    },
  });
  // `runInNewContext` creates its context by a way that we cannot see, and then comes here.
  vm.Script.prototype.runInContext = new Proxy(runInContext, {
    apply(original, self, args) {
      visit(args[0]);
      return Reflect.apply(original, self, args);
    },
  });
  syncBuiltinESMExports();
}
