// Sorts each of the subject's answers into right, missing or wrong, by the native build's answer.

/** Everything that the judge lets pass. Each use is counted. */
export const EXCLUSIONS = {
  address: 'the number in a pointer: whether it is null, and what it points at, are compared',
  'container layout': 'the fields of a library type: its contents are compared',
  'long double': 'digits beyond those of a double',
  'not comparable': "in others' programs, a leaf that the module at -O0 really has otherwise: garbage, a size, a hash",
  'line past 65,535': 'GDB 13 cuts it to 16 bits in the caller of an inlined function, natively too',
  'native result': "in others' programs, a leaf of a result where the Wasm machine's own value is compared instead",
};

export const UNREACHED = 'the stop was not reached';

const UNAVAILABLE = /optimized out|unavailable|not available|<error|error:|Cannot access|<synthetic pointer>/i;

/** Hides addresses and the data symbols beside them. Null, and the names of functions, stay. */
function withoutAddresses(text, functions) {
  return text
    .replace(/(0x[0-9a-f]+) <((?:[^<>]|<[^<>]*>)*)>/g, (all, address, symbol) =>
      functions.some((name) => symbol.endsWith(name)) ? all : address,
    )
    .replace(/(0x[0-9a-f]+) \([^`()]*`(.+?)(?: at [^\s)]+)?\)/g, '$1 <$2>')
    .replace(/\b(0x0+|NULL|nullptr)\b/g, 'null')
    .replace(/\b0x[0-9a-f]+\b/g, 'ADDRESS');
}

const withoutLiterals = (text) =>
  text.replace(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|-?\b\d[\w.+-]*|\b(true|false|null|ADDRESS)\b|<\w+>/g, '_');

const NAMED_LITERAL = /(\w+) = (?:ADDRESS )?("(?:\\.|[^"\\])*"|-?\d[\w.+-]*|true|false)/g;

function contradictsMember(expected, shown) {
  const members = [...expected.matchAll(NAMED_LITERAL)];
  return [...shown.matchAll(NAMED_LITERAL)].some(([, name, literal]) => {
    const namesakes = members.filter((member) => member[1] === name);
    return namesakes.length > 0 && namesakes.every((member) => member[2] !== literal);
  });
}

/** Text is wrong if it has the same form with other values, or another value for a member. Else it is missing. */
function judgeText(native, answer) {
  const functions = Object.entries(native.leaves ?? {})
    .filter(([path]) => path.endsWith('(name)'))
    .map(([, name]) => name);
  const [expected, shown] = [native.text, answer.text].map((text) => withoutAddresses(text, functions));
  if (expected === shown) return [];
  const hasSameForm = !UNAVAILABLE.test(shown) && withoutLiterals(expected) === withoutLiterals(shown);
  const isWrong = hasSameForm || contradictsMember(expected, shown);
  return [{ verdict: isWrong ? 'wrong' : 'missing', path: '(printed)', expected, shown }];
}

function whyMissing(answer, path) {
  const cause = Object.entries(answer.missing ?? {}).findLast(([prefix]) => path.startsWith(prefix));
  return answer.error ?? cause?.[1] ?? 'not shown';
}

function judgeLeaves(native, answer) {
  return Object.entries(native.leaves ?? {}).flatMap(([path, expected]) => {
    const shown = answer.leaves?.[path];
    if (shown === expected) return [];
    if (shown === undefined) return [{ verdict: 'missing', path, expected, shown: whyMissing(answer, path) }];
    return [{ verdict: 'wrong', path, expected, shown }];
  });
}

function faultsOf(native, answer) {
  if (answer.text === undefined) {
    const faults = judgeLeaves(native, answer);
    return native.leaves ? faults : [{ verdict: 'missing', path: '', expected: native.text, shown: answer.error }];
  }
  return [...(answer.leaves ? judgeLeaves(native, answer) : []), ...judgeText(native, answer)];
}

const worst = (faults) =>
  ['wrong', 'missing'].find((kind) => faults.some(({ verdict }) => verdict === kind)) ?? 'right';

/** An array's type gives its length, even where none of its elements is left. */
function isBareLength(path, { kinds }, known) {
  const array = /^(.*)\(length\)$/.exec(path)?.[1];
  return kinds?.[array] === 'array' && !known.some((other) => other.startsWith(`${array}[`));
}

/**
 * In optimized code a fault is ours only against what the module's own DWARF gives at that instruction.
 * `own` is the module's answer: leaves for a variable, and for an expression the variables that it `reads`.
 */
function judgeOptimized(native, faults, own) {
  const known = Object.keys(native.leaves ?? {}).filter((path) => own.leaves?.[path] !== undefined);
  const located = known.filter((path) => !isBareLength(path, native, known));
  const misleading = located.filter((path) => own.leaves[path] !== native.leaves[path]);
  const ours = faults.filter(({ verdict, path, shown }) =>
    verdict === 'wrong' ? own.leaves?.[path] !== shown : misleading.length === 0 && located.includes(path),
  );
  if (ours.length > 0) return { verdict: worst(ours), faults: ours };
  if (misleading.length === 0) return { verdict: located.length > 0 ? 'right' : 'unlocated', faults: [] };
  const evidence = misleading.map((path) => ({ path, expected: native.leaves[path], shown: own.leaves[path] }));
  const isShown = faults.some(({ verdict }) => verdict === 'wrong');
  return { verdict: isShown ? 'module wrong' : 'withheld', faults: evidence, location: own.location };
}

function judgeOptimizedExpression(faults, own, variables) {
  const read = variables.filter(({ subject }) => own.reads?.includes(subject));
  const verdict = worst(faults);
  if (verdict !== 'right' && read.some((variable) => ['module wrong', 'withheld'].includes(variable.verdict))) {
    return { verdict: verdict === 'wrong' ? 'module wrong' : 'withheld', faults };
  }
  return verdict === 'wrong' || own.located ? { verdict, faults } : { verdict: 'unlocated', faults: [] };
}

/** Pairs by position within a stop, because one expression may be asked twice, around an assignment. */
function counterpart(native, natives, answers) {
  const atStop = ({ stop }) => stop === native.stop;
  return answers.filter(atStop)[natives.filter(atStop).indexOf(native)] ?? { error: UNREACHED };
}

/** One result for each native answer. `moduleAnswers`, for optimized code, are those of the module's own DWARF. */
export function judge(natives, answers, moduleAnswers) {
  const results = [];
  for (const native of natives) {
    const { stop, frame, verb, subject } = native;
    const answer = counterpart(native, natives, answers);
    const excluded = Object.values(native.excluded ?? {});
    const faults = faultsOf(native, answer);
    let outcome = { verdict: worst(faults), faults };
    if (moduleAnswers) {
      const own = counterpart(native, natives, moduleAnswers);
      const inScope = results.filter(
        (other) => other.stop === stop && (other.frame === frame || other.verb === 'global'),
      );
      outcome = own.reads ? judgeOptimizedExpression(faults, own, inScope) : judgeOptimized(native, faults, own);
    }
    const leaves = Object.keys(native.leaves ?? {}).length;
    const isPrinted = excluded.includes('container layout');
    results.push({ stop, frame, verb, subject, leaves, isPrinted, excluded, ...outcome });
  }
  return results;
}
