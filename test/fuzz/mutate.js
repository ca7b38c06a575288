// Seeded mutations of bytes, of a Wasm file's sections, and of JSON values.
import { sectionsOf, wasmFile } from '../inputs/wasm-file.js';

const ONES = (count) => Array(count).fill(0xff);
/** Limits of integers, tombstones, the 64-bit DWARF mark, and LEB128 numbers that are huge or endless. */
const PATTERNS = [
  ...[[0], [1], [0x7f], [0x80], [0xff], [0, 0, 0, 0], ONES(4), ONES(8), ONES(16), [0xfe, ...ONES(3)]],
  ...[
    [...ONES(3), 0x7f],
    [0, 0, 0, 0x80],
    [...ONES(4), 0x0f],
    [...ONES(2), 0x3f],
    [...ONES(9), 1],
    [0, 0, 1, 0],
  ],
];

function mutateOnce(bytes, random) {
  const at = random.below(bytes.length + 1);
  const splice = (removed, added) =>
    Buffer.concat([bytes.subarray(0, at), Buffer.from(added), bytes.subarray(at + removed)]);
  const over = (added) => splice(added.length, added).subarray(0, bytes.length);
  const from = random.below(bytes.length);
  const chunk = bytes.subarray(from, from + random.between(1, 16));
  const roll = random.below(20);
  if (roll < 4) return over([bytes[at] ^ (1 << random.below(8))]);
  if (roll < 8) return over([random.below(256)]);
  if (roll < 11) return over([bytes[at] + random.between(-4, 4)]);
  if (roll < 14) return over(random.pick(PATTERNS));
  if (roll < 16) return over(chunk);
  if (roll === 16) return splice(1, random.pick(PATTERNS));
  if (roll === 17) return splice(0, Buffer.concat(Array(random.pick([1, 2, 600])).fill(chunk)));
  return splice(roll === 18 ? chunk.length : Infinity, []);
}

export function mutateBytes(bytes, random) {
  for (let left = random.pick([1, 1, 2, 3, 6]); left > 0; left--) bytes = mutateOnce(bytes, random);
  return bytes;
}

/** Mutates sections that `chosen` accepts and keeps the container sound, so that the damage reaches their readers. */
export function mutateSections(bytes, random, chosen) {
  const sections = sectionsOf(bytes);
  const candidates = sections.filter(chosen);
  for (let left = random.between(1, 2); left > 0; left--) {
    // By size or evenly: small sections matter as much as large ones.
    const [a, b] = [random.pick(candidates), random.pick(candidates)];
    const section = a.data.length > b.data.length && !a.name.includes('_str') ? a : b;
    section.data = mutateBytes(section.data, random);
  }
  return wasmFile(sections);
}

const VALUES = [
  ...[null, true, 0, 1, -1, 0.5, 2 ** 31 - 1, 2 ** 31, 2 ** 32, 2 ** 53, 1e300, [], {}, [[]]],
  ...[
    '',
    'cfa',
    'context',
    'rsp',
    '__proto__',
    'constructor',
    '0x',
    '0xffffffffffffffff',
    '0x7fffffffffffff00',
    '////////',
  ],
];

function placesIn(value, places = []) {
  for (const [key, child] of Object.entries(value)) {
    places.push([value, key]);
    if (typeof child === 'object' && child) placesIn(child, places);
  }
  return places;
}

/** Takes and gives JSON as bytes. Most mutations keep it well-formed. */
export function mutateJson(bytes, random) {
  if (random.chance(0.15)) return mutateBytes(bytes, random);
  const root = JSON.parse(bytes);
  const places = placesIn(root);
  for (let left = random.between(1, 3); left > 0; left--) {
    const [[owner, key], [donor, donorKey]] = [random.pick(places), random.pick(places)];
    const value = owner[key];
    const roll = random.below(8);
    if (roll < 4 && typeof value === 'number') owner[key] += random.between(-9, 9);
    else if (roll < 4 && typeof value === 'string')
      owner[key] = mutateBytes(Buffer.from(value), random).toString('latin1');
    else if (roll < 5) owner[key] = structuredClone(random.pick(VALUES));
    else if (roll < 7) owner[roll === 5 ? key : donorKey] = structuredClone(donor[donorKey]);
    else delete owner[key];
  }
  return Buffer.from(JSON.stringify(root));
}
