import { describe, test } from 'vitest';
import { ENDLESS, pressControlC } from '../debug/exercises.js';
import { scaled } from './scale.js';

const count = scaled(200);

describe.each(['gdb', 'gdb18'])('in %s', (binary) => {
  test.each(Object.keys(ENDLESS))(`${count} presses of Ctrl-C during %s`, (name) =>
    pressControlC(binary, ENDLESS[name], count),
  );
});
