import { expect, test } from 'vitest';
import { Pieces } from '../../dist/src/native/pieces.js';
import { seededRandom } from '../support/index.js';

test('pieces hold what one array would, and leave the added bytes as they were', () => {
  for (let seed = 0; seed < 200; seed++) {
    const random = seededRandom(seed);
    const pieces = new Pieces();
    const flat = [];
    const added = [];
    for (let step = 0; step < 12; step++) {
      const bytes = random.bytes(random.below(10));
      if (bytes.length <= flat.length && random.chance(0.5)) {
        const offset = random.between(0, flat.length - bytes.length);
        pieces.overwrite(offset, bytes);
        flat.splice(offset, bytes.length, ...bytes);
      } else {
        const alignment = random.pick([1, 4, 8]);
        while (flat.length % alignment) flat.push(0);
        expect(pieces.add(bytes, alignment)).toBe(flat.length);
        flat.push(...bytes);
        added.push([bytes, bytes.slice()]);
      }
    }
    expect([...pieces.join()]).toEqual(flat);
    for (const [bytes, before] of added) expect(bytes).toEqual(before);
  }
});
