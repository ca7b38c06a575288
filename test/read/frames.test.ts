import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REGISTERS } from '../../dist/src/map/registers.js';
import { ElfFile } from '../../dist/src/native/elf.js';
import { readFrames } from '../../dist/src/read/dwarf/frames.js';
import { fixture, output, tempFolder } from '../support/index.js';

const program = join(tempFolder(), 'frames');
output('gcc', ['-nostdlib', '-static', fixture('inspect/frames.s'), '-o', program]);
const elf = new ElfFile(readFileSync(program));

const { names } = REGISTERS.x86_64;
const signed = (value) => (value < 0 ? `${value}` : `+${value}`);

/** In readelf's notation. */
function ruleText(rule) {
  const texts = {
    undefined: 'u',
    same: 's',
    offset: `c${signed(rule.offset)}`,
    valueOffset: `v${signed(rule.offset)}`,
    register: `r${rule.register}`,
    expression: 'exp',
  };
  return texts[rule.kind];
}

function rowsByReadelf(section) {
  const listing = output('readelf', ['--debug-dump=frames-interp', program]).split(`of the ${section} section`)[1];
  const entries = listing.split('Contents')[0].split('\n\n');
  return entries
    .filter((entry) => entry.includes('FDE'))
    .map((entry) => {
      const [, header, ...rows] = entry
        .trim()
        .replaceAll(/ \(\w+\)/g, '')
        .split('\n');
      const columns = header.trim().replace(/\bra$/, 'rip').split(/ +/);
      return rows.map((row) => {
        const cells = row.trim().split(/ +/);
        return Object.fromEntries(cells.map((cell, i) => [columns[i], cell]).filter(([, cell]) => cell !== 'u'));
      });
    });
}

test.each(['.eh_frame', '.debug_frame'])('%s has the rows that readelf finds', (name) => {
  const { data, addr } = elf.section(name);
  const found = readFrames(data, name, { address: addr }).map(({ address, rows }) =>
    rows().map(({ from, cfa, registers }) => {
      const rules = [...registers].map(([register, rule]) => [names[register], ruleText(rule)]);
      return {
        LOC: (address + from).toString(16).padStart(16, '0'),
        CFA: cfa.expression ? 'exp' : `${names[cfa.register]}${signed(cfa.offset)}`,
        ...Object.fromEntries(rules.filter(([, text]) => text !== 'u')),
      };
    }),
  );
  expect(found.flat()).toHaveLength(8);
  expect(found).toEqual(rowsByReadelf(name));
});

test('a damaged entry costs only itself', () => {
  const bytes = elf.section('.debug_frame').data.slice();
  const [first, second] = readFrames(bytes, '.debug_frame');
  bytes[first.offset + 4] = first.offset;
  expect(() => readFrames(bytes, '.debug_frame')).toThrow('a CIE was expected');
  const damage = [];
  const rest = readFrames(bytes, '.debug_frame', { onDamage: (error) => damage.push(error.message) });
  expect(rest.map(({ address }) => address)).toEqual([second.address]);
  expect(damage).toHaveLength(1);
});
