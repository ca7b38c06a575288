// Compares the stops of a whole run with the native build's, and with those of the module's own rows.
// A verdict is `native` for the same as the native build, `rows` where only the module's rows agree, or `wrong`.

const verdictOf = (shown, native, byRows) => (shown === native ? 'native' : byRows.includes(shown) ? 'rows' : 'wrong');

export function judgeHits({ subject, native, rows }) {
  const counts = (answers) => new Map(answers.map(({ place, hits }) => [place, hits]));
  const [shown, natively] = [counts(subject), counts(native)];
  return rows.map(({ place, hits }) => ({
    verdict: verdictOf(shown.get(place), natively.get(place), [hits]),
    text: `${place}: ${shown.get(place)} hits (rows: ${hits}, native: ${natively.get(place)})`,
  }));
}

/** What a step did: where it started and where it ended, among the program's own lines. */
function moves(answers) {
  const own = answers.filter(({ ours }) => ours);
  return own.slice(1).map(({ place }, i) => `${own[i].command} from ${own[i].place} to ${place}`);
}

const MOST_SKIPPED = 200;
const STEPS_TO_MEET = 4;

/** How many steps to pass over in each sequence, after a difference, until they go on alike. */
function meeting(shown, expected) {
  const ahead = (steps, from) => steps.slice(from, from + STEPS_TO_MEET).join();
  for (let sum = 1; sum < MOST_SKIPPED; sum++) {
    for (let ours = 0; ours <= sum; ours++) {
      if (ahead(shown, ours) === ahead(expected, sum - ours)) return [ours, sum - ours];
    }
  }
  return [shown.length, expected.length];
}

/** Once it parts from the native build's, the sequence is held to the module's rows. A step that is right is `native` if the native build takes it too. */
export function judgeSteps({ subject, native, rows }, limit) {
  const nativeMoves = moves(native);
  const natively = new Set(nativeMoves);
  const [shown, expected] = [moves(subject), moves(rows)];
  const parting = shown.findIndex((move, at) => move !== nativeMoves[at]);
  /** How many steps are left once the subject has parted from the native build. */
  const leftAtParting = parting < 0 ? 0 : shown.length - parting;
  const results = [];
  // After a difference, two sequences that were both cut short end at different places.
  const fewestLeft = subject.length === limit && rows.length === limit ? Math.min : Math.max;
  while (fewestLeft(shown.length, expected.length) > 0) {
    const isRight = shown[0] === expected[0];
    const text = `step ${results.length}: ${shown[0]} (rows: ${expected[0]})`;
    const [ours, theirs] = isRight ? [1, 1] : meeting(shown, expected);
    const isAsNative = shown.length > leftAtParting && shown.length - ours >= leftAtParting;
    const byRows = !isRight ? 'wrong' : natively.has(shown[0]) ? 'native' : 'rows';
    // A stock debugger sometimes runs the replay to its end in one step. There is then nothing to hold the rest to.
    const verdict = isAsNative ? 'native' : expected.length === 0 ? 'unjudged' : byRows;
    const count = isAsNative ? ours : Math.max(ours, theirs);
    for (let i = 0; i < count; i++) results.push({ verdict, text: i === 0 ? text : undefined });
    shown.splice(0, ours);
    expected.splice(0, theirs);
  }
  return results;
}

/** The processor stops after the store. That is still the store's line wherever a compiler has more code for it. */
export function judgeWatches({ subject, native, rows }) {
  const stop = (answer, key = 'place') => answer && `${answer.value} at ${answer[key]}`;
  return Array.from({ length: Math.max(rows.length, subject.length) }, (_, i) => {
    const byRows = rows[i] ? ['exact', 'continued', 'store'].map((key) => stop(rows[i], key)) : [];
    return {
      verdict: subject[i] ? verdictOf(stop(subject[i]), stop(native[i]), byRows) : 'wrong',
      text: `change ${i}: ${stop(subject[i])} (rows: ${byRows[0]}, native: ${stop(native[i])})`,
    };
  });
}
