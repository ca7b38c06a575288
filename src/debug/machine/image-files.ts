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

  get later(): string[] {
    return this.images.map((_, position) => this.pathOf(position)).slice(this.first.length);
  }

  /** "Library List Format" in GDB's manual. Each lies at its own addresses, which LLDB can be told only in the SVR4 form. */
  libraryList(isSvr4: boolean): Buffer {
    const [list, contents] = isSvr4
      ? ['library-list-svr4', ' l_addr="0x0">']
      : ['library-list', '><section address="0"/>'];
    const names = this.later.map((path) => path.replace(/[&<"]/g, (char) => `&#${char.charCodeAt(0)};`));
    return Buffer.from(
      `<${list}>${names.map((name) => `<library name="${name}"${contents}</library>`).join('')}</${list}>`,
    );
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
