import { buildImage } from '../../../transform/image.js';
import type { Report } from '../../../transform/report.js';
import { symbolName } from '../../../transform/source/names.js';
import { Translator } from '../../../transform/translator.js';
import { DebugOutput } from '../../../writer/debug-output.js';
import { parseMap } from '../../map/parse.js';
import type { NativeCode, ParsedMap } from '../../map/parsed.js';
import type { ArtifactMap } from '../../map/types.js';
import { verifyDisjoint, verifyMap } from '../../map/verify.js';
import { hex, InputError } from '../../read/errors.js';
import { selectModule } from '../../read/wasm/component.js';
import type { WasmModule } from '../../read/wasm/module.js';
import { Addresses } from '../dump/addresses.js';
import { dump } from '../dump/dump.js';
import { formatDump } from '../dump/text.js';
import type { SourceOptions } from '../options.js';
import { joinLines } from '../text.js';
import { MapText } from './map-text.js';
import { StandIns, standardize } from './stand-ins.js';

export interface GoldenOptions extends SourceOptions {
  /** Pins only the function that the module has under this name. */
  name?: string;
}

function* mapLines(
  map: ParsedMap,
  module: WasmModule,
  output: DebugOutput,
  symbols: Map<NativeCode, string | undefined>,
): Generator<string> {
  const text = new MapText(map, module);
  const native = new Addresses(
    output.symbols.map((symbol) => ({ ...symbol, address: Number(symbol.address) })),
    true,
  );
  const labelAt = (address: bigint): string => native.text(Number(address)).replace(/\+0x0$/, '');
  yield* text.document();
  const all = [...map.functions, ...map.stubs].filter(({ size }) => size > 0);
  for (const code of native.order(all, ({ address }) => Number(address))) {
    const [label, symbol] = [labelAt(code.address), symbols.get(code)];
    yield '';
    yield `${'index' in code ? 'function' : 'stub'} ${label} size ${hex(code.size)}${symbol ? ` symbol ${symbol}` : ''}`;
    if ('index' in code && code.partOf !== undefined) yield `  part of ${labelAt(code.partOf)}`;
    yield* 'index' in code ? text.function(code, label) : text.stub(code, label);
  }
}

function* reportLines(report: Report): Generator<string> {
  yield 'report';
  for (const what of ['functions', 'lines', 'variables'] as const)
    yield `  ${what} ${report[what].kept} kept, ${report[what].lost} lost`;
  const losses = report.losses.filter(({ harmful }) => harmful).map(({ reason, count }) => `  ${reason} ${count}`);
  yield* losses.sort();
}

/** Text for a golden file: a map, and all that is made of it, without the addresses that differ from run to run. */
export function golden(bytes: Uint8Array, offsetMap: ArtifactMap, options: GoldenOptions = {}): string {
  const { name } = options;
  const standIns = new StandIns();
  const map = parseMap(offsetMap, undefined, standIns);
  const module = selectModule(bytes, options.module ?? map.moduleIndex);
  verifyMap(map, module);
  verifyDisjoint(map);
  const translator = new Translator(module, options);
  const nameOf = (index: number): string => symbolName(translator.program, index);
  if (name !== undefined) {
    const isNamed = (index: number): boolean =>
      [
        nameOf(index),
        module.functionName(index),
        translator.program.describeFunction(index)?.subprogram?.name,
      ].includes(name);
    map.functions = map.functions.filter(({ index }) => isNamed(index));
    map.stubs = [];
    if (map.functions.length === 0) throw new InputError(`it has no function named ${name}`, 'map');
  }
  const symbols = standardize(map, standIns, nameOf);
  const output = new DebugOutput();
  const report = translator.translateParsed(map, output, name === undefined ? 'whole' : 'functions');
  const parts = [
    joinLines(mapLines(map, module, output, symbols)),
    joinLines(reportLines(report)),
    formatDump(dump(buildImage(map, output), { stable: true })),
  ];
  return parts
    .join('\n')
    .replace(
      /(?:(?:constant|address) )?(0x[0-9a-f]{14})\b/g,
      (text, number) => standIns.nameOf(BigInt(number)) ?? text,
    );
}
