import { writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import type { MachineImage } from '../../engines/shared/machine/machine.js';

/** An ELF file for each module. The debugger starts with the first, and takes any later ones for shared libraries. */
export class ImageFiles {
  readonly first: string[];
  private readonly paths: string[] = [];

  constructor(
    private readonly images: MachineImage[],
    private readonly folder: string,
  ) {
    this.first = images.map((_, position) => this.pathOf(position));
  }

  /** "Library List Format" in GDB's manual. */
  libraryList(): Buffer {
    const libraries = this.images.map(({ host }, position) => {
      const name = this.pathOf(position).replace(/[&<"]/g, (char) => `&#${char.charCodeAt(0)};`);
      return `<library name="${name}"><section address="0x${(host - 1).toString(16)}"/></library>`;
    });
    return Buffer.from(`<library-list>${libraries.slice(this.first.length).join('')}</library-list>`);
  }

  private pathOf(position: number): string {
    if (this.paths[position] === undefined) {
      const { elf, name = 'module' } = this.images[position];
      const file = `${parse(name).name.replace(/[^\w.-]/g, '_')}${position > 0 ? `-${position}` : ''}.wasm.elf`;
      this.paths[position] = join(this.folder, file);
      writeFileSync(this.paths[position], elf, { mode: 0o755 });
    }
    return this.paths[position];
  }
}
